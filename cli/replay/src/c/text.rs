//! Puts a trace's text into C, where it stays text.

use std::fmt::Write;

/// A string literal. `?` is escaped too, since two of them may begin a trigraph.
pub fn string(bytes: &[u8]) -> String {
    let inside = bytes.iter().fold(String::new(), |mut text, &byte| {
        let _ = match byte {
            b'"' | b'\\' | b'?' => write!(text, "\\{}", char::from(byte)),
            b' '..=b'~' => write!(text, "{}", char::from(byte)),
            _ => write!(text, "\\{byte:03o}"),
        };
        text
    });
    format!("\"{inside}\"")
}

/// What can be a part of a name.
pub fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").chars().take(40).collect()
}

/// What can stand in a comment, or on a line of the README.
pub fn plain(text: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || " _-+.,:;()#@='".contains(c);
    text.chars().map(|c| if is_safe(c) { c } else { ' ' }).collect()
}
