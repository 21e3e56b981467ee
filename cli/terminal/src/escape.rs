//! Escapes text from a trace, so that it stays on one line and cannot send control codes to a terminal.

use crate::append::{self, Append};

#[inline(always)]
fn push(out: &mut Vec<u8>, text: &[u8], plain: &[char]) {
    match append::is_plain(text) {
        true => out.extend_from_slice(text),
        false => push_escaped(out, text, plain),
    }
}

fn push_escaped(out: &mut Vec<u8>, text: &[u8], plain: &[char]) {
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character == '\'' || plain.contains(&character) {
                true => out.push(character as u8),
                false => out.display(character.escape_debug()),
            }
        }
        chunk.invalid().iter().for_each(|byte| out.display(format_args!("\\x{byte:02x}")));
    }
}

/// The text, with control characters and invalid UTF-8 escaped.
pub fn line(text: &[u8]) -> String {
    append::string(|out| push_line(out, text))
}

#[inline(always)]
pub fn push_line(out: &mut Vec<u8>, text: &[u8]) {
    push(out, text, &['"', '\\']);
}

/// Like [`line`], but keeps newlines and tabs.
pub fn lines(text: &[u8]) -> String {
    append::string(|out| push(out, text, &['"', '\\', '\n', '\t']))
}

/// The text in double quotes, escaped so that its exact bytes can be recovered.
pub fn quoted(text: &[u8]) -> String {
    append::string(|out| push_quoted(out, text))
}

pub fn push_quoted(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    push(out, text, &[]);
    out.push(b'"');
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
