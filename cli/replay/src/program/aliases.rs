//! Other names for the user's directories, in a folder that goes to somebody else.

use collector::build_options::{self, Item};
use model::Program;
use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Aliases {
    /// All in which an `#include` may be spelt, without the absolute names of the headers.
    text: String,
    headers: Vec<PathBuf>,
    hidden: RefCell<Vec<OsString>>,
}

impl Aliases {
    pub fn new(program: &Program) -> Self {
        let files = || program.headers.iter().flat_map(|headers| &headers.files);
        let options = build_options::parse(program.options.as_deref().unwrap_or_default());
        let options = options.iter().filter_map(|item| match item {
            Item::Include(word) | Item::Other(word) => Some(&word[..]),
            Item::Directory(_) => None,
        });
        let embedded = program.embedded.iter().filter_map(|(_, code)| code.source.as_deref());
        let texts = files()
            .map(|(_, text)| &text[..])
            .chain(program.code.source.as_deref())
            .chain(embedded);
        let text = texts.chain(options).map(String::from_utf8_lossy).collect::<String>();
        Self {
            text: files()
                .fold(text, |text, (name, _)| text.replace(&*String::from_utf8_lossy(name), "")),
            headers: files()
                .map(|(name, _)| build_options::tidy(OsStr::from_bytes(name).as_ref()))
                .collect(),
            hidden: RefCell::default(),
        }
    }

    /// A relative path for an absolute one. It keeps only the names that an `#include` may need.
    pub fn of(&self, original: &Path) -> PathBuf {
        let file = original.file_name().filter(|_| self.headers.iter().any(|it| it == original));
        let directory = file.and(original.parent()).unwrap_or(original);
        let alias = |name: &OsStr| -> OsString {
            if self.text.contains(&format!("{}/", name.display())) {
                return name.into();
            }
            let mut hidden = self.hidden.borrow_mut();
            let number = hidden.iter().position(|it| it == name).unwrap_or_else(|| {
                hidden.push(name.into());
                hidden.len() - 1
            });
            format!("dir{number}").into()
        };
        directory.iter().skip(1).map(alias).chain(file.map(Into::into)).collect()
    }
}
