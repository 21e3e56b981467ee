//! Leads the file names in a compiler's line information back to the user's files.
//!
//! A compiler names a header by its copy in a scratch directory, whose path ends with the original's. It
//! names the source itself as it likes, so the source is given a name with `#line`.

use anyhow::Result;
use collector::build_options::tidy;
use collector::preprocessor::{Origins, Place};
use model::Program;
use replay::program::recipe::{self, Recipe, Source};
use replay::script::Edits;
use replay::session::LaunchSession;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A line of the source or of a header, as `#line` has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<str>,
    pub line: u32,
}

impl Location {
    /// Compilers give line 0 to an instruction that belongs to no line.
    pub fn new(file: Option<&Arc<str>>, line: u32) -> Option<Self> {
        Some(Self { file: file.filter(|_| line > 0)?.clone(), line })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Default)]
struct File {
    /// How its path ends, wherever it has been copied.
    suffix: PathBuf,
    lines: BTreeMap<u32, String>,
}

/// The files of a program, by the names that the user sees.
#[derive(Default)]
pub struct Sources {
    files: BTreeMap<Arc<str>, File>,
    /// The application's working directory during the build.
    directory: PathBuf,
}

fn source_name(program: &Program) -> String {
    format!("program{}.cl", program.object.number)
}

fn directory(program: &Program) -> &Path {
    let recorded = program.headers.as_ref().map(|it| OsStr::from_bytes(&it.directory));
    recorded.map_or(Path::new("/"), Path::new)
}

impl Sources {
    /// The files of the launch's program, and a recipe whose line information leads to them.
    pub fn of(session: &mut LaunchSession) -> Result<(Self, Recipe)> {
        let mut recipe = session.recipe(&Edits::default())?;
        let slice = session.slice();
        let parts = recipe::parts(slice.program()?, Some(&slice.launch.name));
        for (unit, part) in recipe.units.iter_mut().zip(&parts) {
            if let Source::Text(text) = &mut unit.source {
                let rest = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
                *text = [format!("#line 1 \"{}\"\n", source_name(part)).as_bytes(), rest].concat();
            }
        }
        Ok((Self::of_parts(&parts), recipe))
    }

    pub fn of_parts(parts: &[&Program]) -> Self {
        let mut sources = Self { directory: directory(parts[0]).into(), ..Self::default() };
        for part in parts {
            model::preprocessor::read(part, |reading| sources.add(part, &reading.origins));
        }
        sources
    }

    fn add(&mut self, program: &Program, origins: &Origins) {
        let directory = directory(program);
        // File 1 is the build's options.
        for (index, file) in (0..).zip(&origins.files).filter(|(index, _)| *index != 1) {
            let path = if index == 0 { source_name(program).into() } else { file.path.clone() };
            let whole = tidy(&directory.join(&path));
            let own: Arc<str> =
                whole.strip_prefix(directory).unwrap_or(&whole).to_string_lossy().into();
            let text = file.text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&file.text);
            for (line, text) in (1..).zip(collector::text_file::lines(text)) {
                let (name, line) = origins.presumed(Place { file: index, line });
                let name = name.unwrap_or(&own);
                let entry = self.files.entry(name.clone()).or_insert_with(|| {
                    // A header that the application gave as a program lies in no recorded directory.
                    let is_embedded = program.embedded.iter().any(|it| it.0 == name.as_bytes());
                    let base = if is_embedded { Path::new("/") } else { directory };
                    let suffix = tidy(&base.join(&**name)).components().skip(1).collect();
                    File { suffix, lines: BTreeMap::new() }
                });
                entry.lines.insert(line, String::from_utf8_lossy(text).into());
            }
        }
    }

    /// The user's name for a file that a compiler has named. None for the compiler's own headers.
    pub fn resolve(&self, reported: &str) -> Option<Arc<str>> {
        let path = tidy(&self.directory.join(reported));
        let fitting = self.files.iter().filter(|(_, file)| path.ends_with(&file.suffix));
        fitting.max_by_key(|(_, file)| file.suffix.as_os_str().len()).map(|(name, _)| name.clone())
    }

    /// Splits a text that ends with a path of one of the files into what comes before, and the file's name.
    pub fn split_file<'a>(&self, text: &'a str) -> Option<(&'a str, Arc<str>)> {
        let name =
            self.files.keys().filter(|name| text.ends_with(&***name)).max_by_key(|it| it.len())?;
        let before = &text[..text.len() - name.len()];
        // Directories may precede the name.
        let word = before.rfind(char::is_whitespace).unwrap_or(0);
        let path = before[word..].find('/').map_or(before.len(), |at| word + at);
        Some((before[..path].trim_end_matches('.'), name.clone()))
    }

    /// The text of a line, without its indentation.
    pub fn text(&self, location: &Location) -> &str {
        let line = self.files.get(&location.file).and_then(|it| it.lines.get(&location.line));
        line.map_or("", |it| it.trim())
    }

    /// A file's path without its root, and its text with each line at its number.
    pub fn whole(&self, name: &str) -> Option<(&Path, String)> {
        // `#line` may give any number, and the lines before it are padding.
        const MOST_LINES: u32 = 1 << 24;
        let (file, mut text, mut next) = (self.files.get(name)?, String::new(), 1);
        for (&number, line) in file.lines.range(1..MOST_LINES) {
            text.extend(std::iter::repeat_n('\n', (number - next) as usize));
            text.extend([line, "\n"]);
            next = number + 1;
        }
        Some((&file.suffix, text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_under_the_names_that_the_source_gives_them() {
        let program = Program::of_source("int a;\r\n#line 7 \"gen/blur.cl\"\n  int b;\n", "");
        let sources = Sources::of_parts(&[&program]);
        let text = |file, line| {
            let location = Location::new(sources.resolve(file).as_ref(), line)?;
            Some(format!("{location} {}", sources.text(&location)))
        };
        assert_eq!(text("/tmp/x/unit0/program1.cl", 1).unwrap(), "program1.cl:1 int a;");
        assert_eq!(text("./gen/blur.cl", 7).unwrap(), "gen/blur.cl:7 int b;");
        assert_eq!((text("program1.cl", 0), text("/usr/include/blur.cl", 7)), (None, None));
        assert_eq!(sources.whole("gen/blur.cl").unwrap().1.lines().nth(6), Some("  int b;"));
    }
}
