//! Cuts OpenCL C into lines of tokens, without its comments.

use super::Place;
use std::num::NonZeroU32;
use std::rc::Rc;

/// Stands for whatever the driver's own macros decide. No program has this character.
pub const UNKNOWN: &str = "@";

const OPERATORS: [&str; 23] = [
    "<<=", ">>=", "...", "##", "++", "--", "->", "&&", "||", "<<", ">>", "<=", ">=", "==", "!=",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

/// A byte that is no UTF-8 is kept as the character this far above it, which is for private use.
const RAW_BYTES: u32 = 0xF700;

/// A name, a number, a literal or an operator.
#[derive(Clone, Debug)]
pub struct Token {
    /// As it is spelt.
    pub text: Rc<str>,
    /// White space comes before it.
    pub is_spaced: bool,
    /// It came out of the macro of its own name, and is never expanded.
    pub is_final: bool,
    /// Where it stands. For a token of a macro's body, that is where the macro was used.
    pub place: Place,
    /// The macro in whose body it is spelt: its position in [`super::Origins::macros`], from 1.
    pub from_macro: Option<NonZeroU32>,
}

impl Token {
    /// A token that follows white space.
    pub fn new(text: &str) -> Self {
        let place = Place::default();
        Self { text: text.into(), is_spaced: true, is_final: false, place, from_macro: None }
    }

    /// Whether its text is `text`.
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    /// Whether it is an identifier or a keyword.
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| is_word(c) && !c.is_ascii_digit())
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Token {}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The length of the token that `text` starts with.
fn length(text: &str, first: char) -> usize {
    let end = |is_part: &dyn Fn(char) -> bool| text.find(|c| !is_part(c)).unwrap_or(text.len());
    match first {
        '0'..='9' | '.'
            if text[usize::from(first == '.')..].starts_with(|c: char| c.is_ascii_digit()) =>
        {
            let mut before = first;
            let end = text.find(|c| {
                let follows_exponent =
                    matches!(std::mem::replace(&mut before, c), 'e' | 'E' | 'p' | 'P');
                !(is_word(c) || c == '.' || (follows_exponent && matches!(c, '+' | '-')))
            });
            end.unwrap_or(text.len())
        }
        _ if is_word(first) => end(&is_word),
        '"' | '\'' => {
            let mut is_escaped = true;
            let close = text.find(|c| {
                let was_escaped = std::mem::replace(&mut is_escaped, false);
                is_escaped = c == '\\' && !was_escaped;
                c == '\n' || (c == first && !was_escaped)
            });
            // One that is never closed takes the rest of its line.
            close.map_or(text.len(), |at| at + usize::from(text[at..].starts_with(first)))
        }
        '(' | ')' | ',' | ';' | '[' | ']' | '{' | '}' => 1,
        _ => OPERATORS
            .iter()
            .find(|it| text.starts_with(**it))
            .map_or(first.len_utf8(), |it| it.len()),
    }
}

/// The text with plain line ends and with its continued lines joined, and where each line starts in that.
fn joined(source: &[u8]) -> (String, Vec<usize>) {
    let mut text = String::with_capacity(source.len());
    for chunk in source.utf8_chunks() {
        text.push_str(chunk.valid());
        let raw = chunk.invalid().iter();
        text.extend(raw.filter_map(|&byte| char::from_u32(RAW_BYTES + u32::from(byte))));
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines = text.trim_start_matches('\u{FEFF}').split_inclusive('\n');
    let (mut joined, mut starts) = (String::with_capacity(text.len()), Vec::new());
    for line in lines {
        starts.push(joined.len());
        joined.push_str(line.trim_ascii_end().strip_suffix('\\').unwrap_or(line));
    }
    (joined, starts)
}

/// The bytes that some tokens' text had in its source.
pub fn bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for c in text.chars() {
        match u8::try_from(u32::from(c).wrapping_sub(RAW_BYTES)) {
            Ok(raw @ 0x80..) => bytes.push(raw),
            _ => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// The lines that are not empty. Those that are no directives are left out unless it `keeps_code`.
pub(super) fn lines(source: &[u8], file: u32, keeps_code: bool) -> Vec<Vec<Token>> {
    let (source, starts) = joined(source);
    let mut place = Place { file, line: 0 };
    let (mut rest, mut lines, mut line) = (&source[..], Vec::new(), Vec::new());
    let (mut is_spaced, mut is_kept) = (true, None);
    while let Some(first) = rest.chars().next() {
        let blank = match first {
            '\n' => {
                lines.extend((is_kept.take() == Some(true)).then(|| std::mem::take(&mut line)));
                1
            }
            _ if first.is_whitespace() || first == '\0' => first.len_utf8(),
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            _ => 0,
        };
        let (text, after) = rest.split_at(if blank > 0 { blank } else { length(rest, first) });
        if blank == 0 && *is_kept.get_or_insert(keeps_code || first == '#') {
            let offset = source.len() - rest.len();
            while starts.get(place.line as usize).is_some_and(|&start| start <= offset) {
                place.line += 1;
            }
            line.push(Token { is_spaced, place, ..Token::new(text) });
        }
        (rest, is_spaced) = (after, blank > 0);
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

/// As they were spelt, with one space for any white space.
pub fn spell<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    tokens.into_iter().fold(String::new(), |text, token| {
        let space = if token.is_spaced && !text.is_empty() { " " } else { "" };
        text + space + &token.text
    })
}
