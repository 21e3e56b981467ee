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

/// The lines of a text, without their LF or CRLF. In a text without any LF, CR ends a line.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    text.split(move |&byte| byte == end).map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_of_line_end_gives_the_same_lines() {
        for text in ["a\nb", "a\r\nb", "a\rb"] {
            assert!(super::lines(text.as_bytes()).eq([b"a", b"b"]), "{text:?}");
        }
    }
}
