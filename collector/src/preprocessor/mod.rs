//! Preprocesses OpenCL C as a driver's compiler does. The library finds a build's headers with it,
//! and the readers a program's declarations.
//!
//! Drivers have macros of their own, which are not known here. Where one of those decides a
//! condition, all branches are read. The work is at most in proportion to the size of the files.

mod branches;
mod condition;
mod includes;
mod macros;
mod predefined;
mod source;
#[cfg(test)]
mod tests;
pub mod tokens;

use branches::{Fork, Group};
use includes::Header;
use macros::{Macro, Macros};
use rustc_hash::FxHashMap;
use source::Source;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tokens::Token;

/// A program may grow to this many times its size, and this many bytes more.
const GROWTH: (usize, usize) = (16, 8 << 20);

/// What a compiler is given.
#[derive(Clone, Copy)]
pub struct Build<'a> {
    /// The program's source.
    pub source: &'a [u8],
    /// The application's options.
    pub options: &'a [u8],
    /// Options that the driver may have added to those.
    pub added_options: &'a [u8],
    /// The working directory.
    pub directory: &'a Path,
    /// The headers that are given as programs: each one's name and source.
    pub embedded: &'a [(&'a [u8], &'a [u8])],
    /// The device's extensions, with spaces between them. None stands for any device.
    pub extensions: Option<&'a str>,
}

/// A regular file.
#[derive(Clone)]
pub struct File {
    /// The same for all names of one file.
    pub id: (u64, u64),
    /// Its contents.
    pub text: Rc<[u8]>,
}

/// Where headers come from.
pub trait Files {
    /// The file with this absolute path, if there is one. It is asked once for each path.
    fn open(&mut self, path: &Path) -> Option<File>;
}

/// A program without its directives and macros.
pub struct Preprocessed {
    /// Branches that the driver decides have a `#` before each, and after the last.
    pub tokens: Vec<Token>,
    /// A header is missing, which may have defined anything.
    pub has_gaps: bool,
}

/// The files that a compiler may have read for a build.
pub struct Included {
    /// Each one's absolute path, as the compiler would have spelt it, and its contents.
    pub files: Vec<(PathBuf, Rc<[u8]>)>,
    /// The operands of the `#include` lines that led to no file.
    pub unresolved: BTreeSet<Vec<u8>>,
    /// False if the search was given up, because macros or includes grew beyond all bounds.
    pub is_complete: bool,
}

/// A header's path and contents. One that `#pragma once` has always skipped has no contents.
type IncludedFile = (PathBuf, Option<Rc<[u8]>>);

struct Preprocessor<'a> {
    build: &'a Build<'a>,
    files: &'a mut dyn Files,
    /// Otherwise only the directives are followed.
    reads_code: bool,
    directories: Vec<PathBuf>,
    macros: Macros,
    forks: Vec<Fork>,
    /// The headers that are being read, the innermost last.
    stack: Vec<Header>,
    opened: FxHashMap<PathBuf, Option<File>>,
    sources: FxHashMap<(u64, u64), Rc<Source>>,
    /// By their tidy paths.
    included: BTreeMap<PathBuf, IncludedFile>,
    unresolved: BTreeSet<Vec<u8>>,
    tokens: Vec<Token>,
    has_gaps: bool,
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl<'a> Preprocessor<'a> {
    fn new(build: &'a Build, files: &'a mut dyn Files, reads_code: bool) -> Self {
        let mut macros = Macros::default();
        macros.known.extend(predefined::macros(build));
        macros.budget = GROWTH.1;
        Self {
            build,
            files,
            reads_code,
            directories: Vec::new(),
            macros,
            forks: Vec::new(),
            stack: Vec::new(),
            opened: FxHashMap::default(),
            sources: FxHashMap::default(),
            included: BTreeMap::new(),
            unresolved: BTreeSet::new(),
            tokens: Vec::new(),
            has_gaps: false,
        }
    }

    fn allow_for(&mut self, text: &[u8]) {
        self.macros.budget += text.len() * GROWTH.0;
    }

    fn flush(&mut self, code: &mut Vec<Token>) -> Option<()> {
        self.tokens.extend(self.macros.expand(std::mem::take(code))?);
        Some(())
    }

    /// None once the budget is used up.
    fn read(&mut self, source: &Source) -> Option<()> {
        let (mut number, mut code, mut groups) = (0, Vec::new(), Vec::new());
        while let Some(line) = source.lines.get(number) {
            self.macros.spend_on(line)?;
            number += 1;
            let Some((directive, operand)) = source::directive(line) else {
                code.extend_from_slice(line);
                continue;
            };
            self.flush(&mut code)?;
            match (directive, operand) {
                _ if source::opens_group(directive) || source::ends_branch(directive) => {
                    groups.extend(source::opens_group(directive).then(Group::default));
                    let Some(group) = groups.last_mut() else { continue };
                    let next = source.lines.get(number).map_or(&[][..], Vec::as_slice);
                    let is_read = self.branch(group, (directive, operand), next)?;
                    if directive == "endif" {
                        groups.pop();
                    } else if !is_read {
                        number = source.branch_ends[number - 1];
                    }
                }
                ("define", [name, rest @ ..]) => {
                    self.define(name.text.clone(), Macro::of(rest).into())
                }
                ("undef", [name, ..]) => self.define(name.text.clone(), Macro::Undefined.into()),
                ("include" | "import", _) => self.include(operand, false)?,
                ("include_next", _) => self.include(operand, true)?,
                ("pragma", [once]) if once.is("once") => self.once(),
                _ => {}
            }
        }
        self.flush(&mut code)?;
        for mut unclosed in groups.into_iter().rev() {
            self.branch(&mut unclosed, ("endif", &[]), &[])?;
        }
        Some(())
    }

    fn read_all(&mut self) -> Option<()> {
        let preamble;
        (preamble, self.directories) = predefined::preamble(self.build, !self.reads_code);
        [&preamble[..], self.build.source].into_iter().try_for_each(|text| {
            self.allow_for(text);
            self.read(&Source::new(text, self.reads_code))
        })
    }
}

/// None for a source whose macros or includes grow beyond all bounds.
pub fn run(build: &Build, files: &mut dyn Files) -> Option<Preprocessed> {
    let mut preprocessor = Preprocessor::new(build, files, true);
    preprocessor.read_all()?;
    Some(Preprocessed { tokens: preprocessor.tokens, has_gaps: preprocessor.has_gaps })
}

/// Follows only the directives, and opens no file but those that an `#include` names.
pub fn included(build: &Build, files: &mut dyn Files) -> Included {
    let mut preprocessor = Preprocessor::new(build, files, false);
    let is_complete = preprocessor.read_all().is_some();
    let files = preprocessor.included.into_values();
    Included {
        files: files.map(|(path, text)| (path, text.unwrap_or_default())).collect(),
        unresolved: preprocessor.unresolved,
        is_complete,
    }
}
