//! Where tokens come from: files, lines and macros.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// A line of a file, whatever `#line` says.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Place {
    /// An index into [`Origins::files`]. The program's source is 0, and its options are 1.
    pub file: u32,
    /// From 1.
    pub line: u32,
}

/// A text that was preprocessed.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// A header's path. It is empty for the program's source and for its options.
    pub path: PathBuf,
    /// As it was read.
    pub text: Arc<[u8]>,
}

/// A `#line`.
#[derive(Clone, Debug)]
pub struct Renumbering {
    /// The line after the directive.
    pub from: Place,
    /// The number that this line is given.
    pub line: u32,
    /// The name that the file has from there on, if this or an earlier directive gave it one.
    pub name: Option<Arc<str>>,
}

/// What the places and macros of a program's tokens refer to.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// The source, the options, and then the headers.
    pub files: Vec<SourceFile>,
    /// The name and the place of each `#define`.
    pub macros: Vec<(Arc<str>, Place)>,
    /// In the order of their places.
    pub renumberings: Vec<Renumbering>,
}

impl Origins {
    /// The name that `#line` gives the file, if any, and the number that it gives the line.
    pub fn presumed(&self, place: Place) -> (Option<&Arc<str>>, u32) {
        let before = &self.renumberings[..self.renumberings.partition_point(|it| it.from <= place)];
        match before.last().filter(|it| it.from.file == place.file) {
            Some(it) => (it.name.as_ref(), it.line.saturating_add(place.line - it.from.line)),
            None => (None, place.line),
        }
    }

    pub(super) fn renumber(&mut self, from: Place, line: u32, name: Option<Arc<str>>) {
        let name = name.or_else(|| self.presumed(from).0.cloned());
        if let Err(at) = self.renumberings.binary_search_by_key(&from, |it| it.from) {
            self.renumberings.insert(at, Renumbering { from, line, name });
        }
    }
}
