//! Lays out a captured launch's program, so that it builds on a machine that never had its headers.
//!
//! The headers go into a copy of their directories in a scratch directory, and every path that the
//! compiler is given is turned to that copy.

use crate::program::aliases::Aliases;
use crate::program::listing::Listing;
use crate::program::variables;
use anyhow::{Context, Result, bail};
use collector::build_options::{self, Item};
use model::Program;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Only the compiler that the launch was captured with is given these.
const VENDORS: [&str; 4] = ["-cl-nv-", "-cl-intel-", "-cl-arm-", "-qcom-"];

/// What a program is created from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    Text(Vec<u8>),
    Il(Vec<u8>),
    /// For the devices that the application had. One of them may suit.
    Binaries(Vec<Vec<u8>>),
}

/// What is compiled at once.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unit {
    pub source: Source,
    pub options: Vec<Vec<u8>>,
    /// To work in while it is compiled.
    pub directory: PathBuf,
    pub constants: Vec<(u32, Vec<u8>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    /// That with the kernel comes first.
    pub units: Vec<Unit>,
    /// None unless they are linked.
    pub link_options: Option<Vec<u8>>,
    pub may_have_variables: bool,
}

impl Unit {
    pub fn options(&self, is_same_device: bool) -> Vec<u8> {
        let is_known = |word: &&Vec<u8>| {
            is_same_device || !VENDORS.iter().any(|it| word.starts_with(it.as_bytes()))
        };
        self.options.iter().filter(is_known).cloned().collect::<Vec<_>>().join(&b' ')
    }
}

/// What the user wants to be different in one program.
#[derive(Clone, Default)]
pub struct ProgramEdit {
    /// Of a linked program, the part with this kernel is edited.
    pub kernel: Option<Arc<str>>,
    /// With its file.
    pub source: Option<(PathBuf, Vec<u8>)>,
    pub options: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Run,
    /// To run with checks. Each file names itself as the user knows it.
    Check,
    /// For others to build, in the folder that they get. No path tells of the user's directories, and
    /// it has no file that a compiler cannot read.
    Share,
    Sanitize,
}

struct Layout<'a> {
    edit: &'a ProgramEdit,
    purpose: Purpose,
    listing: Listing,
    /// What the paths that the compiler gets are relative to.
    base: &'a Path,
    aliases: Option<Aliases>,
}

impl Purpose {
    fn is_simulated(self) -> bool {
        self == Self::Sanitize
    }
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    std::fs::create_dir_all(path.with_file_name(""))?;
    std::fs::write(path, contents).with_context(|| format!("cannot write {path:?}"))
}

fn option(flag: &str, path: &Path) -> Vec<u8> {
    let path = path.as_os_str().as_bytes();
    let quote: &[u8] = if path.contains(&b' ') { b"\"" } else { b"" };
    [flag.as_bytes(), quote, path, quote].concat()
}

impl Layout<'_> {
    /// Where the copy of a file or a directory is. No path leads out of `root`.
    fn under(&self, root: &Path, original: &Path) -> PathBuf {
        let tidy = build_options::tidy(original);
        let inner = self.aliases.as_ref().map(|it| it.of(&tidy));
        root.join(inner.unwrap_or_else(|| tidy.components().skip(1).collect()))
            .components()
            .collect()
    }

    /// Turns each absolute name of a recorded header to its copy.
    fn redirect(&self, text: &[u8], program: &Program, root: &Path) -> Vec<u8> {
        let names = program.headers.iter().flat_map(|headers| &headers.files).map(|(name, _)| name);
        let places =
            names.flat_map(|name| memchr::memmem::find_iter(text, name).map(move |at| (at, name)));
        let places = places.filter(|&(at, _)| at > 0 && b"\"<=".contains(&text[at - 1]));
        let (mut redirected, mut done) = (Vec::new(), 0);
        for (at, name) in places.collect::<std::collections::BTreeMap<_, _>>() {
            if at >= done {
                let copy = self.under(root, path(name));
                redirected.extend([&text[done..at], copy.as_os_str().as_bytes()].concat());
                done = at + name.len();
            }
        }
        [&redirected, &text[done..]].concat()
    }

    fn text(&mut self, name: String, text: &[u8], program: &Program, root: &Path) -> Vec<u8> {
        let numbered = match self.purpose {
            Purpose::Check => {
                let title = format!("#line 1 \"{}\"\n", name.replace(['"', '\\', '\n', '\r'], "_"));
                [title.as_bytes(), text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)].concat()
            }
            _ if self.purpose.is_simulated() => self.listing.add(name, text),
            _ => text.into(),
        };
        self.redirect(&numbered, program, root)
    }

    fn options(
        &self,
        program: &Program,
        root: &Path,
        directory: &Path,
        is_main: bool,
    ) -> Result<Vec<Vec<u8>>> {
        let edited = self.edit.options.as_deref().filter(|_| is_main);
        let (mut words, here) = (Vec::new(), std::env::current_dir()?);
        for item in build_options::parse(edited.unwrap_or_default()) {
            words.push(match item {
                Item::Directory(it) => option("-I", &here.join(path(&it))),
                Item::Include(it) => option("-include ", &here.join(path(&it))),
                Item::Other(word) => word,
            });
        }
        words.extend(
            (!program.embedded.is_empty()).then(|| option("-I", &root.with_extension("embedded"))),
        );
        for item in build_options::parse(program.options.as_deref().unwrap_or_default()) {
            match item {
                Item::Directory(it) => {
                    let copy = self.under(root, &directory.join(path(&it)));
                    std::fs::create_dir_all(self.base.join(&copy))?;
                    // It is compiled in the copy of its directory, whose name may have a space.
                    let is_relative = !it.starts_with(b"/") && self.aliases.is_none();
                    words.push(option("-I", if is_relative { path(&it) } else { &copy }));
                }
                _ if edited.is_some() => {}
                Item::Include(it) if it.starts_with(b"/") => {
                    words.push(option("-include ", &self.under(root, path(&it))))
                }
                Item::Include(it) => words.push(option("-include ", path(&it))),
                Item::Other(word) => words.push(self.redirect(&word, program, root)),
            }
        }
        let has_headers = program.headers.as_ref().is_some_and(|headers| !headers.files.is_empty());
        words.extend(has_headers.then(|| option("-I", Path::new("."))));
        let is_shared = has_headers && self.aliases.is_some();
        words.extend(is_shared.then(|| option("-I", &self.under(root, directory))));
        if let Some((file, _)) = self.edit.source.as_ref().filter(|_| is_main) {
            words.push(option("-I", &here.join(file).with_file_name("")));
        }
        if self.purpose.is_simulated() {
            // An optimised kernel has lost its variables and muddled its lines.
            words.retain(|word| !word.starts_with(b"-O") && word != b"-Werror" && word != b"-g");
            words.push(b"-cl-opt-disable".into());
        }
        Ok(words)
    }

    fn unit(&mut self, program: &Program, root: &Path, is_main: bool) -> Result<Unit> {
        let shared = (self.purpose == Purpose::Share).then(|| {
            let mut shared = program.clone();
            shared.headers = program.included_headers().map(Into::into);
            shared
        });
        let program = shared.as_ref().unwrap_or(program);
        let code = &program.code;
        self.aliases = (self.purpose == Purpose::Share).then(|| Aliases::new(program));
        let edited = self.edit.source.as_ref().filter(|_| is_main);
        let name = edited.map_or(format!("program{}.cl", program.object.number), |(file, _)| {
            file.display().to_string()
        });
        let source = match (edited.map(|(_, text)| text).or(code.source.as_ref()), &code.il) {
            (Some(text), _) => Source::Text(self.text(name, text, program, root)),
            (None, _) if self.purpose.is_simulated() => bail!(
                "Oclgrind needs the source, and {}; `cltrace replay --source` takes it from a file",
                program.why_no_source().unwrap_or_default()
            ),
            (None, Some(il)) => Source::Il(il.clone()),
            (None, None) if code.binaries.is_empty() => {
                bail!("its kernel is built into the device, and has no program")
            }
            (None, None) => Source::Binaries(code.binaries.clone()),
        };
        let directory =
            program.headers.as_ref().map_or(Path::new("/"), |headers| path(&headers.directory));
        for (file, text) in program.headers.iter().flat_map(|headers| &headers.files) {
            // A path with `..` needs the directories that it passes through.
            path(file)
                .ancestors()
                .skip(1)
                .try_for_each(|it| std::fs::create_dir_all(self.base.join(self.under(root, it))))?;
            let tidy = build_options::tidy(path(file));
            let name = tidy.strip_prefix(directory).unwrap_or(&tidy).display().to_string();
            let text = self.text(name, text, program, root);
            write(&self.base.join(self.under(root, &tidy)), &text)?;
        }
        for (name, code) in &program.embedded {
            let text = code.source.as_deref().unwrap_or_default();
            let text = self.text(String::from_utf8_lossy(name).into(), text, program, root);
            let inner = build_options::tidy(path(name)).components().skip(1).collect::<PathBuf>();
            write(&self.base.join(root.with_extension("embedded")).join(inner), &text)?;
        }
        if self.aliases.is_none() || program.headers.is_some() {
            std::fs::create_dir_all(self.base.join(self.under(root, directory)))?;
        }
        let constants = program.constants.iter().filter(|_| matches!(source, Source::Il(_)));
        Ok(Unit {
            constants: constants.map(|(id, value)| (*id, value.clone())).collect(),
            options: self.options(program, root, directory, is_main)?,
            directory: self.under(root, directory),
            source,
        })
    }
}

/// The programs that one was compiled from, that with this kernel first.
pub fn parts<'a>(program: &'a Program, kernel: Option<&str>) -> Vec<&'a Program> {
    let mut parts: Vec<&Program> = program.units.iter().map(AsRef::as_ref).collect();
    parts.sort_by_key(|part| kernel.is_some_and(|it| !part.kernel_names().contains(it)));
    if parts.is_empty() { vec![program] } else { parts }
}

impl Recipe {
    fn of(source: Source, options: &str) -> Self {
        let (options, directory) = (vec![options.into()], "/".into());
        let unit = Unit { source, options, directory, constants: Vec::new() };
        Self { units: vec![unit], link_options: None, may_have_variables: false }
    }

    /// A program without headers.
    pub fn of_source(text: impl Into<Vec<u8>>, options: &str) -> Self {
        Self::of(Source::Text(text.into()), options)
    }

    pub fn of_binary(binary: Vec<u8>) -> Self {
        Self::of(Source::Binaries(vec![binary]), "")
    }

    /// Appends options for the part with the kernel. Any device gets them, even if they are a vendor's.
    pub fn with_options(mut self, options: impl AsRef<[u8]>) -> Self {
        self.units[0].options.push([b" ", options.as_ref()].concat());
        self
    }

    /// Writes the headers under `directory`, which may be relative to `base`.
    pub fn new(
        program: &Program,
        edit: &ProgramEdit,
        base: &Path,
        directory: &Path,
        purpose: Purpose,
    ) -> Result<(Self, Listing)> {
        let mut layout = Layout { edit, purpose, listing: Listing::default(), base, aliases: None };
        let parts = parts(program, edit.kernel.as_deref()).into_iter().enumerate();
        let units = parts
            .map(|(at, part)| layout.unit(part, &directory.join(format!("unit{at}")), at == 0));
        let units = units.collect::<Result<Vec<_>>>()?;
        let link_options =
            (!program.units.is_empty()).then(|| program.options.clone().unwrap_or_default());
        let recipe =
            Self { units, link_options, may_have_variables: variables::may_be_in(program) };
        Ok((recipe, layout.listing))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use collector::format::capture::Headers;
    use collector::format::metadata::bytes;

    #[test]
    fn a_recorded_file_that_no_compiler_reads_is_not_shared() {
        let source = "#define MODE config\n#define H \"real.h\"\n#include H\n\
                      #ifndef __OPENCL_VERSION__\n#include \"host.h\"\n#endif\n";
        let files = ["/app/config", "/app/real.h", "/app/host.h"].map(|it| (bytes(it), bytes("")));
        let headers =
            Headers { directory: bytes("/app"), files: files.into(), ..Headers::default() };
        let (mut program, folder) = (Program::of_source(source, ""), tempfile::tempdir().unwrap());
        program.headers = Some(headers.into());
        Recipe::new(
            &program,
            &ProgramEdit::default(),
            folder.path(),
            "headers".as_ref(),
            Purpose::Share,
        )
        .unwrap();
        let all = glob::glob(&format!("{}/**/*", folder.path().display())).unwrap().flatten();
        let written: Vec<_> = all.filter(|it| it.is_file()).collect();
        assert!(matches!(&written[..], [only] if only.ends_with("real.h")), "{written:?}");
    }
}
