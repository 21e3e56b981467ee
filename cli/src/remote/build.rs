//! Chooses the build of cltrace that a server can run.

use anyhow::{Context, Result, bail, ensure};
use std::path::PathBuf;

/// As `uname -m` and the packages name them.
const PROCESSORS: [&str; 2] = ["x86_64", "aarch64"];

/// The minor version of the oldest glibc 2 that has every symbol of this binary and its library.
fn glibc_needed(binary: &[u8]) -> u32 {
    let minor = |at: usize| {
        let name = binary[at..].split(|&byte| byte == 0).next()?;
        str::from_utf8(name).ok()?.split('.').nth(1)?.parse().ok()
    };
    memchr::memmem::find_iter(binary, b"\0GLIBC_2.")
        .filter_map(|at| minor(at + 1))
        .max()
        .unwrap_or(0)
}

/// The binary of the same version for another processor. Its tarball is unpacked in the user's data
/// directory, or beside this one's.
fn for_other_processor(host: &str, processor: &str) -> Result<Vec<u8>> {
    let name = format!("cltrace-{}-{processor}-linux", env!("CARGO_PKG_VERSION"));
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let data = data
        .unwrap_or(std::env::home_dir().unwrap_or_default().join(".local/share"))
        .join("cltrace");
    let own = std::env::current_exe()?;
    let mut places = own.ancestors().nth(3).into_iter().chain([data.as_path()]);
    let Some(path) =
        places.find_map(|it| Some(it.join(&name).join("bin/cltrace")).filter(|it| it.exists()))
    else {
        bail!(
            "{host} has the processor {processor}, and this build of cltrace is for {}; get {name}.tar.gz, \
             which scripts/package.sh makes, and unpack it in {data:?}",
            std::env::consts::ARCH
        );
    };
    std::fs::read(&path).with_context(|| format!("cannot read {path:?}"))
}

/// `facts` are the server's system, processor, and C library with its version.
pub fn for_server(host: &str, facts: &[&str]) -> Result<Vec<u8>> {
    let (system, processor) = (facts.first().unwrap_or(&"?"), facts.get(1).unwrap_or(&"?"));
    ensure!(
        *system == "Linux" && PROCESSORS.contains(processor),
        "{host} runs {system} on the processor {processor}, and cltrace is for Linux on {}",
        PROCESSORS.join(" or ")
    );
    let Some(["glibc", version]) = facts.get(2..) else {
        bail!("{host} does not have glibc, which cltrace needs");
    };
    let binary = match *processor == std::env::consts::ARCH {
        true => std::fs::read("/proc/self/exe")?,
        false => for_other_processor(host, processor)?,
    };
    let needed = glibc_needed(&binary);
    ensure!(
        version.split('.').nth(1).and_then(|it| it.parse().ok()) >= Some(needed),
        "{host} has glibc {version}, and this build of cltrace needs 2.{needed}; scripts/package.sh builds one for 2.17"
    );
    Ok(binary)
}
