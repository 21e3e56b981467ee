//! Reads the source of a recorded program, with the headers that the trace has of it.

use crate::Program;
use collector::build_options::tidy;
use collector::format::capture::Headers;
use collector::format::metadata::bytes;
use collector::preprocessor::{self, Build, File, Files};
use kernel::declaration::Declarations;
use kernel::readings::{self, Completeness};
use kernel::syntax;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The recorded headers by their normalised paths, each with its position.
struct RecordedHeaders<'a>(FxHashMap<PathBuf, (u64, &'a [u8])>);

impl Files for RecordedHeaders<'_> {
    fn open(&mut self, path: &Path) -> Option<File> {
        let &(position, text) = self.0.get(&tidy(path))?;
        Some(File { id: (0, position), text: text.into() })
    }
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Calls `work` with what a compiler was given for a program. None without a source.
pub fn with_build<T>(
    program: &Program,
    work: impl FnOnce(Build, &mut (dyn Files + Send)) -> T,
) -> Option<T> {
    let embedded = program.embedded.iter();
    let embedded = embedded.filter_map(|(name, code)| Some((&name[..], code.source.as_deref()?)));
    let build = Build {
        source: program.code.source.as_deref()?,
        options: program.options.as_deref().unwrap_or_default(),
        added_options: b"",
        directory: program.headers.as_ref().map_or(Path::new("/"), |it| path(&it.directory)),
        embedded: &embedded.collect::<Vec<_>>(),
        extensions: program.extensions.as_deref(),
    };
    let files = (0..).zip(program.headers.iter().flat_map(|headers| &headers.files));
    let files = files.map(|(position, (name, text))| (tidy(path(name)), (position, &text[..])));
    Some(work(build, &mut RecordedHeaders(files.collect())))
}

/// Gives `each` the program's tree for each way in which a driver could decide its conditions.
pub fn read(program: &Program, each: impl FnMut(&syntax::Program) + Send) -> Completeness {
    let read = with_build(program, |build, files| readings::read(&build, files, each));
    read.unwrap_or(Completeness::Partial)
}

impl Program {
    /// What its own source declares. The first call reads that.
    pub fn declarations(&self) -> &Declarations {
        let read = || with_build(self, |build, files| Declarations::of(&build, files));
        self.declarations.get_or_init(|| read().unwrap_or_default())
    }

    /// The names of the kernels that its source defines, sorted.
    pub fn kernel_names(&self) -> BTreeSet<&str> {
        self.declarations().kernels.keys().map(String::as_str).collect()
    }

    /// The headers that a compiler could read for this program. Release 0.2.0 recorded others too.
    pub fn included_headers(&self) -> Option<Headers> {
        let recorded = self.headers.as_deref()?;
        let found = with_build(self, |build, files| {
            preprocessor::included(&Build { extensions: None, ..build }, files)
        })?;
        let files = found.files.iter().map(|(path, text)| (bytes(path), text.to_vec().into()));
        let (directory, unresolved) = (recorded.directory.clone(), recorded.unresolved.clone());
        Some(Headers { program: recorded.program, directory, files: files.collect(), unresolved })
    }
}
