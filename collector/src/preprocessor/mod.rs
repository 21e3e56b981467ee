//! Preprocesses OpenCL C as a driver's compiler does. The library finds a build's headers with it,
//! and the readers a program's declarations.
//!
//! Drivers have macros of their own. [`run_for`] learns those from the driver. Without a driver to ask, the
//! caller of [`run`] says what to assume, and [`included`] follows every branch. The work is at most in proportion to the size of the files.

mod branches;
mod condition;
mod driver;
mod includes;
mod macros;
mod places;
mod pragmas;
mod predefined;
mod source;
#[cfg(test)]
mod tests;
pub mod tokens;

pub use driver::{DriverMacros, Probe, Question};
pub use places::{Origins, Place, Renumbering, SourceFile};

use branches::{Fork, Group};
use includes::Header;
use macros::{Macro, Macros};
use rustc_hash::FxHashMap;
use source::Source;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tokens::Token;

/// A program may grow to this many times its size, and this many bytes more.
const GROWTH: (usize, usize) = (16, 8 << 20);

/// The bytes that take the place of the latter for a program that a driver has built.
const GROWTH_FOR_DRIVER: usize = 256 << 20;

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
    /// A `#pragma` is one token.
    pub tokens: Vec<Token>,
    /// What the tokens' places and macros refer to.
    pub origins: Origins,
    /// The first reason that a compiler may have seen other tokens.
    pub doubt: Option<(Place, String)>,
    /// An `#error` was reached.
    pub has_error: bool,
    /// About how many bytes were read and expanded.
    pub work: usize,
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

/// Says whether a condition holds. It gets the name of a macro that `#ifdef` tests, or an `#if`'s operand.
pub type Assume<'a> = dyn FnMut(&str) -> bool + 'a;

struct Preprocessor<'a> {
    build: &'a Build<'a>,
    files: &'a mut dyn Files,
    driver: Option<&'a DriverMacros>,
    /// Without a driver: decides the conditions that only a driver could.
    assume: Option<&'a mut Assume<'a>>,
    /// What the driver has not been asked yet, and has decided a condition.
    questions: RefCell<BTreeSet<Question>>,
    /// The names in all conditions, which are worth asking about in the same build.
    tested_names: BTreeSet<Rc<str>>,
    doubt: Option<(Place, String)>,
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
    /// A header is missing, which may have defined anything.
    has_gaps: bool,
    has_error: bool,
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl<'a> Preprocessor<'a> {
    fn new(
        build: &'a Build,
        files: &'a mut dyn Files,
        driver: Option<&'a DriverMacros>,
        reads_code: bool,
    ) -> Self {
        let mut macros = Macros::default();
        macros.known.extend(predefined::counters());
        macros.known.extend(predefined::macros(build).filter(|_| driver.is_none()));
        macros.budget = if driver.is_some() { GROWTH_FOR_DRIVER } else { GROWTH.1 };
        Self {
            build,
            files,
            driver,
            assume: None,
            questions: RefCell::default(),
            tested_names: BTreeSet::new(),
            doubt: None,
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
            has_error: false,
        }
    }

    fn source(&mut self, path: PathBuf, text: &[u8]) -> Rc<Source> {
        self.macros.budget += text.len() * GROWTH.0;
        let files = &mut self.macros.origins.files;
        let source = Source::new(text, files.len() as u32, self.reads_code);
        files.push(SourceFile { path, text: if self.reads_code { text } else { &[] }.into() });
        if self.driver.is_some() {
            self.tested_names.extend(source.tested_names().map(|it| it.text.clone()));
        }
        source.into()
    }

    fn doubt(&mut self, at: &[Token], reason: impl FnOnce() -> String) {
        let place = at.first().map(|it| it.place).unwrap_or_default();
        self.doubt.get_or_insert_with(|| (place, reason()));
    }

    fn definition(&mut self, name: &Token, rest: &[Token]) {
        let known = &mut self.macros.origins.macros;
        known.extend(self.reads_code.then(|| (name.text[..].into(), name.place)));
        let from_macro = std::num::NonZeroU32::new(known.len() as u32);
        let rest: Vec<_> = rest.iter().map(|it| Token { from_macro, ..it.clone() }).collect();
        self.define(name.text.clone(), Macro::of(&rest).into());
    }

    fn renumber(&mut self, line: &[Token], operand: &[Token]) -> Option<()> {
        let Place { file, line: last } = line.last()?.place;
        if let [number, rest @ ..] = &self.macros.expand(operand.into())?[..]
            && let Ok(number) = number.text.parse()
        {
            let name = rest.first().map(|it| it.text.trim_matches('"').into());
            self.macros.origins.renumber(Place { file, line: last + 1 }, number, name);
        }
        Some(())
    }

    fn finish(self) -> Preprocessed {
        let Self { tokens, macros, doubt, has_error, .. } = self;
        Preprocessed { tokens, origins: macros.origins, doubt, has_error, work: macros.spent }
    }

    fn flush(&mut self, code: &mut Vec<Token>) -> Option<()> {
        let expanded = self.macros.expand(std::mem::take(code))?;
        self.append(expanded)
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
            let is_condition = source::opens_group(directive) || source::ends_branch(directive);
            // A condition may stand among the arguments of a macro.
            if !is_condition {
                self.flush(&mut code)?;
            }
            match (directive, operand) {
                _ if is_condition => {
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
                ("define", [name, rest @ ..]) => self.definition(name, rest),
                ("undef", [name, ..]) => self.define(name.text.clone(), Macro::Undefined.into()),
                ("include" | "import", _) => self.include(operand, false)?,
                ("include_next", _) => self.include(operand, true)?,
                ("pragma", [once]) if once.is("once") => self.once(),
                ("pragma", _) => self.pragma(operand, line[0].place)?,
                ("line", _) => self.renumber(line, operand)?,
                ("error", _) if self.forks.is_empty() => {
                    self.has_error = true;
                    self.doubt(line, || format!("`{}` was reached", tokens::spell(line)))
                }
                _ if directive.starts_with(|c: char| c.is_ascii_digit()) => {
                    self.renumber(line, &line[1..])?
                }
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
        let [source, preamble] =
            [self.build.source, &preamble].map(|it| self.source(PathBuf::new(), it));
        self.read(&preamble)?;
        self.read(&source)
    }
}

/// None for a source whose macros or includes grow beyond all bounds.
pub fn run<'a>(
    build: &'a Build,
    files: &'a mut dyn Files,
    assume: &'a mut Assume<'a>,
) -> Option<Preprocessed> {
    let mut preprocessor = Preprocessor::new(build, files, None, true);
    preprocessor.assume = Some(assume);
    preprocessor.read_all()?;
    Some(preprocessor.finish())
}

/// Preprocesses as one driver does. An error is a probe that the driver must build first, whose answers may
/// lead to another. It holds at least those of `wanted` that have no answer.
pub fn run_for(
    build: &Build,
    files: &mut dyn Files,
    driver: &DriverMacros,
    wanted: &[Question],
) -> Result<Option<Preprocessed>, Probe> {
    let mut preprocessor = Preprocessor::new(build, files, Some(driver), true);
    let is_complete = preprocessor.read_all().is_some();
    let is_open = |question: &Question| driver.answer(question).is_none();
    let mut questions = preprocessor.questions.take();
    questions.extend(wanted.iter().filter(|it| is_open(it)).cloned());
    if questions.is_empty() {
        return Ok(is_complete.then(|| preprocessor.finish()));
    }
    let others = preprocessor.tested_names.iter().map(|name| Question::IsDefined(name.to_string()));
    questions.extend(others.filter(is_open));
    Err(Probe(questions))
}

/// Follows only the directives, and opens no file but those that an `#include` names.
pub fn included(build: &Build, files: &mut dyn Files) -> Included {
    let mut preprocessor = Preprocessor::new(build, files, None, false);
    let is_complete = preprocessor.read_all().is_some();
    let files = preprocessor.included.into_values();
    Included {
        files: files.map(|(path, text)| (path, text.unwrap_or_default())).collect(),
        unresolved: preprocessor.unresolved,
        is_complete,
    }
}
