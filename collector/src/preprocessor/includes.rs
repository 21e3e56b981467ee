//! Finds the file of an `#include`, and reads it.

use super::macros::Macro;
use super::tokens::{self, Token};
use super::{File, Preprocessor, path};
use crate::build_options::tidy;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// As in clang.
const MAX_DEPTH: usize = 200;

/// The bytes that one lookup of a file takes from the budget.
const LOOKUP_COST: usize = 64;

/// A header that is being read.
#[derive(Clone)]
pub struct Header {
    /// Relative for one that was given as a program.
    path: PathBuf,
    file: File,
}

impl Header {
    /// `#pragma once` defines a macro of this name, which no source can spell.
    pub fn guard(&self) -> Rc<str> {
        format!("once {:?}", self.file.id).into()
    }
}

/// The name in `"name"` or `<name>`, and whether it is in quotes.
fn name(operand: &[Token]) -> Option<(Vec<u8>, bool)> {
    let text = tokens::spell(operand);
    let (name, _) = match text.split_at_checked(1)? {
        ("\"", rest) => rest.split_once('"')?,
        ("<", rest) => rest.split_once('>')?,
        _ => return None,
    };
    Some((tokens::bytes(name), text.starts_with('"')))
}

impl Preprocessor<'_> {
    fn open(&mut self, path: PathBuf) -> Option<Header> {
        if !self.opened.contains_key(&path) {
            self.opened.insert(path.clone(), self.files.open(&path));
        }
        Some(Header { file: self.opened[&path].clone()?, path })
    }

    fn embedded(&self, name: &Path) -> Option<Header> {
        let mut all = (0..).zip(self.build.embedded);
        let (number, (its, text)) = all.find(|(_, (its, _))| tidy(path(its)) == tidy(name))?;
        let path = tidy(path(its)).components().skip(1).collect();
        Some(Header { path, file: File { id: (u64::MAX, number), text: (*text).into() } })
    }

    /// The files that a compiler could take for a name. Some drivers look in the working directory
    /// before those of `-I`, and some after them.
    fn find(&mut self, (name, is_quoted): &(Vec<u8>, bool), is_next: bool) -> Vec<Header> {
        let name = path(name);
        let includer = self.stack.last().filter(|_| *is_quoted && !is_next);
        let beside = includer.and_then(|it| Some(it.path.parent()?.join(name)));
        let near = match beside {
            Some(beside) if beside.is_absolute() => self.open(beside),
            beside => beside.and_then(|it| self.embedded(&it)),
        };
        if let Some(found) = near.or_else(|| self.embedded(name)) {
            return vec![found];
        }
        let working = [self.build.directory.to_path_buf()];
        let mut found: Vec<_> = [&self.directories.clone()[..], &working]
            .into_iter()
            .filter_map(|directories| {
                directories.iter().find_map(|directory| {
                    let header = self.open(directory.join(name))?;
                    let is_open = || self.stack.iter().any(|it| it.file.id == header.file.id);
                    (!(is_next && is_open())).then_some(header)
                })
            })
            .collect();
        found.dedup_by_key(|it| tidy(&it.path));
        found
    }

    fn enter(&mut self, header: Header) -> Option<()> {
        let is_repeat = self.macros.known.get(&header.guard()).and_then(|it| it.is_defined());
        let is_repeat = is_repeat == Some(true);
        let File { id, text } = header.file.clone();
        if !self.sources.contains_key(&id) {
            let source = self.source(header.path.clone(), &text);
            self.sources.insert(id, source);
        }
        if header.path.is_absolute() {
            // A copy under a second name would be another file to `#pragma once`, so that one is empty.
            let key = tidy(&header.path);
            let stored = self.included.entry(key).or_insert((header.path.clone(), None));
            if !is_repeat && stored.1.replace(text.clone()).is_none() {
                self.macros.spend(text.len() + 16 * LOOKUP_COST)?;
            }
        }
        if is_repeat {
            return Some(());
        }
        (self.stack.len() < MAX_DEPTH).then_some(())?;
        self.stack.push(header);
        self.read(&self.sources[&id].clone())?;
        self.stack.pop().map(drop)
    }

    /// The value of `__has_include` for an operand.
    pub(super) fn has_header(&mut self, operand: &[Token]) -> Option<bool> {
        Some(!self.find(&name(operand)?, false).is_empty())
    }

    pub(super) fn once(&mut self) {
        if let Some(header) = self.stack.last() {
            self.define(header.guard(), Macro::Opaque.into());
        }
    }

    pub(super) fn include(&mut self, operand: &[Token], is_next: bool) -> Option<()> {
        let names = match name(operand) {
            Some(spelt) => vec![spelt],
            None => {
                let ways = self.macros.expand_each_way(operand)?;
                ways.iter().filter_map(|it| name(it)).collect()
            }
        };
        self.macros.spend(LOOKUP_COST * names.len())?;
        let mut found = Vec::new();
        for name in &names {
            let candidates = self.find(name, is_next);
            if let [one, other] = &candidates[..]
                && one.file.text != other.file.text
            {
                let (one, other) = (one.path.display(), other.path.display());
                self.doubt(operand, || format!("the driver may include either {one} or {other}"));
            }
            found.extend(candidates.into_iter().take(if self.reads_code { 1 } else { usize::MAX }));
        }
        found.dedup_by(|one, other| one.path == other.path);
        if found.is_empty() {
            // To a search of the real files, a header that is missing shows that the compiler did not
            // get here, or failed here.
            self.has_gaps |= self.reads_code;
            self.doubt(operand, || format!("the header {} was not found", tokens::spell(operand)));
            self.unresolved.insert(tokens::bytes(&tokens::spell(operand)));
        }
        if found.len() <= 1 {
            return found.into_iter().try_for_each(|header| self.enter(header));
        }
        self.fork(None)?;
        for header in found {
            self.enter(header)?;
            self.end_branch()?;
        }
        self.join()
    }
}
