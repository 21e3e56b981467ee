//! `cltrace lib-path`.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;

pub fn execute() -> anyhow::Result<()> {
    let path = crate::launch::library::path()?;
    Ok(std::io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?)
}
