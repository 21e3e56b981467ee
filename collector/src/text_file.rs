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

/// The number of the line that has the byte at this offset.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// A TOML file's contents, with its text. An error is one line.
pub(crate) fn read_toml<T: serde::de::DeserializeOwned>(
    path: &Path,
) -> Result<(T, Vec<u8>), String> {
    let bytes = read(path).map_err(|error| error.to_string())?;
    let text = str::from_utf8(&bytes)
        .map_err(|error| format!("line {} is not UTF-8", line_at(&bytes, error.valid_up_to())))?;
    let contents = toml::from_str(text).map_err(|error| {
        let line = line_at(&bytes, error.span().map_or(0, |span| span.start));
        format!("line {line}: {}", error.message().trim().replace('\n', "; "))
    })?;
    Ok((contents, bytes))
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
