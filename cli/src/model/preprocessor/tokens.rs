//! Cuts OpenCL C into lines of tokens, without its comments.

use std::rc::Rc;

/// Stands for whatever the driver's own macros decide. No program has this character.
pub const UNKNOWN: &str = "@";

const OPERATORS: [&str; 23] = [
    "<<=", ">>=", "...", "##", "++", "--", "->", "&&", "||", "<<", ">>", "<=", ">=", "==", "!=",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

#[derive(Clone, Debug)]
pub struct Token {
    pub text: Rc<str>,
    /// White space comes before it.
    pub is_spaced: bool,
    /// It came out of the macro of its own name, and is never expanded.
    pub is_final: bool,
}

impl Token {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), is_spaced: true, is_final: false }
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| is_word(c) && !c.is_ascii_digit())
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// That of the token which `text` starts with.
fn length(text: &str, first: char) -> usize {
    let end = |is_part: &dyn Fn(char) -> bool| text.find(|c| !is_part(c)).unwrap_or(text.len());
    match first {
        '0'..='9' => end(&|c| is_word(c) || c == '.'),
        _ if is_word(first) => end(&is_word),
        '"' | '\'' => {
            let mut is_escaped = true;
            let close = text.find(|c| {
                let was_escaped = std::mem::replace(&mut is_escaped, false);
                is_escaped = c == '\\' && !was_escaped;
                c == '\n' || (c == first && !was_escaped)
            });
            close.filter(|&at| text[at..].starts_with(first)).map_or(1, |at| at + 1)
        }
        _ => OPERATORS
            .iter()
            .find(|it| text.starts_with(**it))
            .map_or(first.len_utf8(), |it| it.len()),
    }
}

pub fn lines(source: &[u8]) -> Vec<Vec<Token>> {
    let source = String::from_utf8_lossy(source).replace("\r\n", "\n").replace('\r', "\n");
    let source = source.replace("\\\n", "");
    let (mut rest, mut lines, mut line) =
        (source.trim_start_matches('\u{FEFF}'), Vec::new(), Vec::new());
    let mut is_spaced = true;
    while let Some(first) = rest.chars().next() {
        let blank = match first {
            '\n' if !line.is_empty() => {
                lines.push(std::mem::take(&mut line));
                1
            }
            _ if first.is_whitespace() || first == '\0' => first.len_utf8(),
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            _ => 0,
        };
        let (text, after) = rest.split_at(if blank > 0 { blank } else { length(rest, first) });
        line.extend((blank == 0).then(|| Token { is_spaced, ..Token::new(text) }));
        (rest, is_spaced) = (after, blank > 0);
    }
    lines.push(line);
    lines
}

/// As they were spelt, with one space for any white space.
pub fn spell<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    tokens.into_iter().fold(String::new(), |text, token| {
        let space = if token.is_spaced && !text.is_empty() { " " } else { "" };
        text + space + &token.text
    })
}
