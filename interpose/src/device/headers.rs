//! Records the files that a build includes, before it begins: generated headers get deleted.
//!
//! This is no preprocessor. It follows every `#include`, whatever `#if` is around it, and takes each
//! file that a compiler could mean by it.

use crate::arguments::{Args, memory};
use crate::driver::{Driver, Subject, cl};
use collector::api::constants::*;
use collector::api::{Role, Type};
use collector::build_options::{self, Item};
use collector::format::annotation::Annotation;
use collector::format::capture::Headers;
use collector::format::metadata::bytes;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A source with its continued lines joined, and without its block comments.
fn plain(mut source: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let [first, rest @ ..] = source {
        let past = |end: &[u8]| {
            rest.windows(end.len())
                .skip(1)
                .position(|it| it == end)
                .map_or(&[][..], |at| &rest[at + 1 + end.len()..])
        };
        source = match (first, rest) {
            (b'\\', [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..]) => rest,
            (b'/', [b'*', ..]) if plain.last().is_none_or(u8::is_ascii_whitespace) => past(b"*/"),
            _ => {
                plain.push(*first);
                rest
            }
        };
    }
    plain
}

/// What follows `#include` or `#define` on each line that has one.
fn directives<'a>(source: &'a [u8], name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let source = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
    source.split(|byte| b"\r\n".contains(byte)).filter_map(move |line| {
        Some(
            line.trim_ascii_start()
                .strip_prefix(b"#")?
                .trim_ascii_start()
                .strip_prefix(name)?
                .trim_ascii(),
        )
    })
}

/// The name in `"name"` or `<name>`.
fn delimited(operand: &[u8]) -> Option<&[u8]> {
    let (open, rest) = operand.split_first()?;
    let close = match open {
        b'"' => b'"',
        b'<' => b'>',
        _ => return None,
    };
    Some(&rest[..rest.iter().position(|&byte| byte == close)?])
}

#[derive(Default)]
struct Search {
    directories: Vec<PathBuf>,
    /// The values of all macros, any of which an `#include MACRO` may stand for.
    values: Vec<Vec<u8>>,
    /// Each text, with the directory of its file.
    unscanned: Vec<(Option<PathBuf>, Vec<u8>)>,
    seen: BTreeSet<PathBuf>,
    found: Headers,
}

impl Search {
    /// True if there is such a file.
    fn follow(&mut self, name: &[u8], beside: Option<&Path>) -> bool {
        let paths = beside
            .into_iter()
            .chain(self.directories.iter().map(PathBuf::as_path))
            .map(|it| it.join(OsStr::from_bytes(name)));
        let mut exists = false;
        for path in paths.filter(|path| path.is_file()).collect::<Vec<_>>() {
            exists = true;
            let directory = path.with_file_name("");

            if let Some(contents) = self
                .seen
                .insert(build_options::tidy(&path))
                .then(|| std::fs::read(&path).ok())
                .flatten()
            {
                self.found.files.push((bytes(&path), contents.clone().into()));
                self.unscanned.push((Some(directory), contents));
            }
        }
        exists
    }

    fn scan(&mut self, beside: Option<&Path>, source: &[u8]) {
        let definitions = directives(source, b"define")
            .filter_map(|it| it.splitn(2, u8::is_ascii_whitespace).nth(1));
        self.values.extend(
            definitions
                .map(|value| delimited(value.trim_ascii()).unwrap_or(value.trim_ascii()).to_vec()),
        );
        for operand in directives(source, b"include") {
            // In `STRING(NAME.h)`, a macro is only the start of the name.
            let ending =
                operand.iter().rposition(|&byte| byte == b'.').map_or(&[][..], |at| &operand[at..]);
            let ending = ending.split(|&byte| byte == b')').next().unwrap_or_default();
            let guesses = || {
                self.values
                    .iter()
                    .flat_map(|value| [value.clone(), [value, ending].concat()])
                    .collect()
            };
            let names = delimited(operand).map_or_else(guesses, |name| vec![name.into()]);
            if names.iter().filter(|name| self.follow(name, beside)).count() == 0 {
                self.found.unresolved.push(operand.to_vec().into());
            }
        }
    }
}

/// Comes before the call, with the programs that the driver is about to get.
#[cold]
#[inline(never)]
pub fn record(driver: &Driver, args: Args) -> Option<()> {
    let (program, directory) =
        (args.get(Type::Program)?, std::env::current_dir().unwrap_or("/".into()));
    let embedded = args.array(Role::Headers);
    let mut search = Search::default();
    for program in embedded.into_iter().flatten().chain([program]) {
        let source =
            driver.bytes(Subject::Object(cl!(clGetProgramInfo), program), CL_PROGRAM_SOURCE);
        search.unscanned.extend(source.map(|source| (None, source)));
    }
    let options =
        build_options::parse(&args.get(Role::Options).and_then(memory::text).unwrap_or_default());
    for item in &options {
        match item {
            Item::Directory(path) => {
                search.directories.push(directory.join(OsStr::from_bytes(path)))
            }
            Item::Include(file) => {
                search.unscanned.push((None, [b"#include \"", &file[..], b"\""].concat()))
            }
            Item::Other(word) => search.values.extend(
                word.splitn(2, |&byte| byte == b'=')
                    .nth(1)
                    .map(|value| build_options::bare(delimited(value).unwrap_or(value))),
            ),
        }
    }
    search.directories.push(directory.clone());
    while let Some((beside, source)) = search.unscanned.pop() {
        // What only looks like a comment may hide a line, so both forms are scanned.
        search.scan(beside.as_deref(), &plain(&source));
        let known = search.found.unresolved.len();
        search.scan(beside.as_deref(), &source);
        search.found.unresolved.truncate(known);
    }
    if search.found == Headers::default() {
        return None;
    }
    driver.annotate(&Annotation::Headers(Headers {
        program: program as u64,
        directory: bytes(directory),
        ..search.found
    }));
    Some(())
}
