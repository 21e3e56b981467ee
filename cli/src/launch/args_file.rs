//! Reads `--args-file`.

use anyhow::{Result, bail};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The arguments in a file: one a line, or each ended by NUL and taken exactly as it is.
pub fn read(path: &Path, null: bool) -> Result<Vec<OsString>> {
    let owned = |argument: &[u8]| OsStr::from_bytes(argument).to_owned();
    if null {
        let bytes = std::fs::read(path)?;
        let arguments = bytes.split_inclusive(|&byte| byte == 0);
        return Ok(arguments.map(|word| owned(word.strip_suffix(b"\0").unwrap_or(word))).collect());
    }
    let bytes = collector::text_file::read(path)?;
    let (mut arguments, mut blank, mut skipped) = (Vec::new(), None, None);
    for (number, line) in (1..).zip(collector::text_file::lines(&bytes)) {
        if line.contains(&0) {
            bail!("line {number} holds a NUL byte; if those separate the arguments, add --null");
        } else if line.trim_ascii().is_empty() {
            blank = blank.or((!arguments.is_empty()).then_some(number));
        } else {
            skipped = skipped.or(blank);
            arguments.push(owned(line));
        }
    }
    // Between two arguments, a blank line may have been meant as an empty one.
    if let Some(number) = skipped {
        terminal::say(&format!(
            "note: blank lines in {path:?} are skipped (line {number}); --null passes empty arguments"
        ));
    }
    Ok(arguments)
}
