//! Parses the options of a build, to find its include directories and forced includes.

use std::path::{Component, Path, PathBuf};

/// One option, without its quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// `-I`, with its directory.
    Directory(Vec<u8>),
    /// `-include`, with its file.
    Include(Vec<u8>),
    /// Any other word, exactly as it was given.
    Other(Vec<u8>),
}

/// Spaces separate the words, unless they are in double quotes or follow a backslash.
fn words(options: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let parts = move |&byte: &u8| {
        let is_plain = !std::mem::replace(&mut is_escaped, false);
        is_escaped = is_plain && byte == b'\\';
        is_quoted ^= is_plain && byte == b'"';
        is_plain && !is_quoted && byte.is_ascii_whitespace()
    };
    options.split(parts).filter(|word| !word.is_empty())
}

/// A path in an option or a macro, without quotes and backslashes.
pub fn bare(word: &[u8]) -> Vec<u8> {
    word.iter().copied().filter(|byte| !b"\"\\".contains(byte)).collect()
}

/// An absolute path with `.` and `..` resolved as text, without looking at the file system.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::from("/");
    for component in path.components() {
        match component {
            Component::Normal(name) => tidy.push(name),
            Component::ParentDir => _ = tidy.pop(),
            _ => {}
        }
    }
    tidy
}

/// The options, in order.
pub fn parse(options: &[u8]) -> Vec<Item> {
    let (mut words, mut items) = (words(options), Vec::new());
    while let Some(word) = words.next() {
        items.push(match word {
            b"-I" => Item::Directory(bare(words.next().unwrap_or_default())),
            b"-include" => Item::Include(bare(words.next().unwrap_or_default())),
            [b'-', b'I', directory @ ..] => Item::Directory(bare(directory)),
            _ => Item::Other(word.into()),
        });
    }
    items
}

#[cfg(test)]
mod tests {
    use super::Item::*;

    #[test]
    fn paths_lose_their_quotes_and_other_words_keep_them() {
        let found = super::parse(br#" -I "a b"  -Ic\ d -D X="1 2" -include e.h"#);
        let other = |word: &str| Other(word.into());
        assert_eq!(
            found,
            [
                Directory("a b".into()),
                Directory("c d".into()),
                other("-D"),
                other("X=\"1 2\""),
                Include("e.h".into())
            ]
        );
    }
}
