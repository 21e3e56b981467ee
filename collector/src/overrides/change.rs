//! Gives a program another source, other options or other values of macros. `tune` tries a variant with
//! the same code by which the library later applies it.

use crate::build_options::{self, Item};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProgramChange {
    /// Takes the place of the application's source.
    pub source: Option<Arc<[u8]>>,
    /// Take the place of the application's options, apart from its `-I` and `-include`.
    pub options: Option<String>,
    /// Follow the options. A `-D` among them replaces an earlier one of the same macro.
    pub add_options: String,
    /// Each replaces the macro's `-D` and its `#define` lines in the source. Without either it is a new `-D`.
    pub defines: BTreeMap<String, String>,
}

/// The words of some options, with `-D NAME` joined into one.
fn words(options: &[u8]) -> Vec<Item> {
    let mut items = Vec::new();
    for item in build_options::parse(options) {
        match (items.last_mut(), item) {
            (Some(Item::Other(last)), Item::Other(word)) if last == b"-D" => last.extend(word),
            (_, item) => items.push(item),
        }
    }
    items
}

/// The name and the value in a `-D`.
fn definition(item: &Item) -> Option<(&[u8], &[u8])> {
    let Item::Other(word) = item else { return None };
    let mut parts = word.strip_prefix(b"-D")?.splitn(2, |&byte| byte == b'=');
    Some((parts.next()?, parts.next().unwrap_or(b"1")))
}

/// The macros that some options define, with their values.
pub fn defined_in_options(options: &[u8]) -> BTreeMap<String, String> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let items = words(options);
    items.iter().filter_map(definition).map(|(name, value)| (text(name), text(value))).collect()
}

fn spell(item: &Item) -> Vec<u8> {
    let path = |flag: &[u8], path: &[u8]| {
        let quote: &[u8] = if path.contains(&b' ') { b"\"" } else { b"" };
        [flag, quote, path, quote].concat()
    };
    match item {
        Item::Directory(it) => path(b"-I ", it),
        Item::Include(it) => path(b"-include ", it),
        Item::Other(word) => word.clone(),
    }
}

/// Where the bodies of a source's `#define NAME` lines are, without the comments that follow them.
fn bodies(source: &[u8], name: &str) -> Vec<Range<usize>> {
    let is_blank = |byte: &u8| b" \t".contains(byte);
    let trimmed =
        |text: &'_ [u8]| text.len() - text.iter().rev().take_while(|it| is_blank(it)).count();
    let body = |start: usize| {
        let before = source[..start].strip_suffix(b" ").or(source[..start].strip_suffix(b"\t"))?;
        let before = before[..trimmed(before)].strip_suffix(b"define")?;
        let before = before[..trimmed(before)].strip_suffix(b"#")?;
        let before = &before[..trimmed(before)];
        (matches!(before, [] | [.., b'\n' | b'\r'] | b"\xEF\xBB\xBF")).then_some(())?;
        let (start, mut end) = (start + name.len(), start + name.len());
        source.get(start).is_none_or(u8::is_ascii_whitespace).then_some(())?;
        let mut code_end = start;
        loop {
            end += match source[end..] {
                [] | [b'\n' | b'\r', ..] | [b'/', b'/', ..] => return Some(start..code_end),
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', b'\n', ..] => 2,
                [b'/', b'*', ..] => memchr::memmem::find(&source[end + 2..], b"*/")? + 4,
                [b' ' | b'\t', ..] => 1,
                _ => {
                    code_end = end + 1;
                    1
                }
            };
        }
    };
    memchr::memmem::find_iter(source, name).filter_map(body).collect()
}

impl ProgramChange {
    /// Whether the application's own program will do.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The line and the body of each `#define` of a macro in a source, whatever `#if` encloses it.
    pub fn definitions(source: &[u8], name: &str) -> Vec<(usize, String)> {
        let each = bodies(source, name).into_iter().map(|body| {
            let line = 1 + memchr::memchr_iter(b'\n', &source[..body.start]).count();
            (line, String::from_utf8_lossy(source[body].trim_ascii()).into())
        });
        each.collect()
    }

    /// The source and the options to build. Lines keep their numbers.
    pub fn apply(&self, source: &[u8], options: &[u8]) -> (Vec<u8>, Vec<u8>) {
        let (mut source, mut items) =
            (self.source.as_deref().unwrap_or(source).to_vec(), words(options));
        if let Some(own) = &self.options {
            items.retain(|item| !matches!(item, Item::Other(_)));
            items.extend(words(own.as_bytes()));
        }
        let remove = |items: &mut Vec<Item>, name: &[u8]| {
            items.extract_if(.., |it| definition(it).is_some_and(|it| it.0 == name)).count() > 0
        };
        for item in words(self.add_options.as_bytes()) {
            definition(&item).map(|(name, _)| remove(&mut items, name));
            items.push(item);
        }
        for (name, value) in &self.defines {
            let bodies = bodies(&source, name);
            if remove(&mut items, name.as_bytes()) || bodies.is_empty() {
                items.push(Item::Other(format!("-D{name}={value}").into()));
            }
            for body in bodies.into_iter().rev() {
                let lines = memchr::memchr_iter(b'\n', &source[body.clone()]).count();
                source.splice(body, format!("{} {value}", " \\\n".repeat(lines)).into_bytes());
            }
        }
        (source, items.iter().map(spell).collect::<Vec<_>>().join(&b' '))
    }

    /// Refuses a macro that would not stay one word among options, or one line of a source.
    pub fn check_define(name: &str, value: &str) -> Result<(), String> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if !name.chars().all(is_word) || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(format!("{name:?} is not the name of a macro"));
        }
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "\"'\\".contains(c);
        match value.contains(is_odd) || value.contains("/*") || value.contains("//") {
            true => Err(format!(
                "the value {value:?} of {name} has a space, a quote, a backslash or a comment"
            )),
            false => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(change: &ProgramChange, source: &str, options: &str) -> [String; 2] {
        let (source, options) = change.apply(source.as_bytes(), options.as_bytes());
        [source, options].map(|it| String::from_utf8(it).unwrap())
    }

    #[test]
    fn a_macro_gets_its_value_where_the_application_gave_it_one() {
        let change =
            ProgramChange { defines: [("T".into(), "8".into())].into(), ..Default::default() };
        assert_eq!(
            applied(&change, "T", "-D T=4 -DTT=1 -I \"a b\""),
            ["T", "-DTT=1 -I \"a b\" -DT=8"]
        );
        assert_eq!(applied(&change, "T", ""), ["T", "-DT=8"]);
        let source = "# define T  (2 + \\\r\n 2) /* a\n b */\r\n#define TT 1\n#define T(x) x\n#define U T\n#define T";
        let changed = "# define T \\\n 8 /* a\n b */\r\n#define TT 1\n#define T(x) x\n#define U T\n#define T 8";
        assert_eq!(applied(&change, source, "-w"), [changed, "-w"]);
        assert_eq!(applied(&change, "#define T 4 // t", "-DT"), ["#define T 8 // t", "-DT=8"]);
    }

    #[test]
    fn options_are_added_or_replaced_and_directories_stay() {
        let mut change = ProgramChange { add_options: "-D A=2 -w".into(), ..Default::default() };
        assert_eq!(applied(&change, "", "-DA=1 -DB -Ix")[1], "-DB -I x -DA=2 -w");
        change.options = Some("-DC".into());
        assert_eq!(applied(&change, "", "-DA=1 -DB -Ix")[1], "-I x -DC -DA=2 -w");
    }
}
