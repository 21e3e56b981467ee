//! Makes other people's text safe to print: it stays on one line and cannot steer a terminal.

use std::fmt::Write;

fn push(out: &mut String, text: &[u8], is_plain: impl Fn(char) -> bool) {
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match is_plain(character) {
                true => out.push(character),
                false => out.extend(character.escape_debug()),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
}

/// The text, with control characters and bytes that are not UTF-8 spelt out.
pub fn line(text: &[u8]) -> String {
    let mut out = String::new();
    push(&mut out, text, |character| matches!(character, '\'' | '"' | '\\'));
    out
}

/// The same, but lines and tabs stay what they are.
pub fn lines(text: &[u8]) -> String {
    let mut out = String::new();
    push(&mut out, text, |character| matches!(character, '\'' | '"' | '\\' | '\n' | '\t'));
    out
}

/// The text in double quotes, from which its exact bytes can be told.
pub fn quoted(text: &[u8]) -> String {
    let mut out = String::from('"');
    push(&mut out, text, |character| character == '\'');
    out + "\""
}

/// Arguments with spaces between them, quoted where that matters.
pub fn command_line(argv: &[impl AsRef<[u8]>]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+=/.,:@%".contains(byte);
    let word = |word: &[u8]| match !word.is_empty() && word.iter().all(is_plain) {
        true => line(word),
        false => quoted(word),
    };
    argv.iter().map(|argument| word(argument.as_ref())).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_reaches_the_terminal_as_a_control() {
        let hostile = ["é\x1b[2J\n\u{9b}\u{202e}\"'\\".as_bytes(), b"\xff"].concat();
        assert_eq!(super::quoted(&hostile), r#""é\u{1b}[2J\n\u{9b}\u{202e}\"'\\\xff""#);
        assert_eq!(super::command_line(&["./a", "", "b c"]), r#"./a "" "b c""#);
    }
}
