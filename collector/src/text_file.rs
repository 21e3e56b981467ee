//! Reads a text file however it was saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The file's bytes without a byte order mark. UTF-16 with a mark becomes UTF-8; all other bytes
/// stay as they are.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(File::open(path)?)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The lines of a text, without their LF or CRLF.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}
