//! Formats a location in the application's code, and quotes its source line if the file is unchanged.

use model::{Frame, Location, Trace, file_name};
use rustc_hash::FxHashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use terminal::escape;

/// A longer line is probably generated code, and is not quoted.
pub(crate) const MAX_LINE: usize = 200;

const MAX_UNFOLDED: usize = 2;

/// As `src/app.c:12 in main`. A path within the working directory is shown relative to it.
pub fn frame(frame: &Frame) -> String {
    let place = match frame.file.as_ref().zip(frame.line) {
        Some((file, line)) => {
            let within = std::env::current_dir()
                .ok()
                .and_then(|here| Path::new(file).strip_prefix(here).ok());
            format!("{}:{line}", within.unwrap_or(Path::new(file)).display())
        }
        None => frame.module_and_offset(),
    };
    let function = frame.function.as_ref().map_or(String::new(), |name| format!(" in {name}"));
    escape::line((place + &function).as_bytes())
}

/// Several frames of libraries in a row become one line.
fn folded(frames: &[Frame]) -> impl Iterator<Item = String> {
    frames.chunk_by(|one, next| one.is_library() && next.is_library()).flat_map(|run| {
        if run.len() <= MAX_UNFOLDED {
            return run.iter().map(frame).collect();
        }
        let modules =
            run.iter().map(|it| it.module.as_deref().map_or("Python's libraries", file_name));
        let mut modules: Vec<_> = modules.collect();
        modules.dedup();
        vec![escape::line(format!("{} frames in {}", run.len(), modules.join(", ")).as_bytes())]
    })
}

/// The frames between the OpenCL call and the user's own frame.
pub fn callees(location: &Location) -> impl Iterator<Item = String> {
    folded(&location.frames[..location.own])
}

/// The callers of the user's own frame.
pub fn callers(location: &Location) -> impl Iterator<Item = String> {
    // The frames outside `main` are the same in every program, so they are left out.
    let outer = &location.frames[location.own..];
    let is_main = |it: &Frame| it.python.is_none() && it.function.as_deref() == Some("main");
    folded(&outer[1..outer.iter().position(is_main).map_or(outer.len(), |at| at + 1)])
}

/// Quotes lines of source. It reads each file once.
pub struct SourceFiles {
    ran: SystemTime,
    /// Each file's lines. Lines that are too long to quote are empty.
    files: FxHashMap<String, Vec<Box<[u8]>>>,
}

impl SourceFiles {
    /// A file that has changed since the trace began is not quoted.
    pub fn of(trace: &Trace) -> Self {
        Self::since(trace.processes.iter().map(|process| process.start_unix).min().unwrap_or(0))
    }

    pub fn since(start_unix: u64) -> Self {
        Self { ran: UNIX_EPOCH + Duration::from_nanos(start_unix), files: FxHashMap::default() }
    }

    /// A file's contents. None if it has changed since the run, or has more than `most` bytes.
    pub fn whole(&self, path: &Path, most: usize) -> Option<Vec<u8>> {
        unchanged(path, self.ran).filter(|file| file.len() <= most as u64)?;
        std::fs::read(path).ok()
    }

    pub fn line(&mut self, frame: &Frame) -> Option<String> {
        let (path, ran) = (frame.file.clone()?, self.ran);
        let lines = self
            .files
            .entry(path)
            .or_insert_with_key(|path| read(path.as_ref(), ran).unwrap_or_default());
        let line = lines.get((frame.line? as usize).checked_sub(1)?)?;
        (!line.is_empty()).then(|| escape::line(line))
    }
}

fn unchanged(path: &Path, ran: SystemTime) -> Option<std::fs::Metadata> {
    path.metadata()
        .ok()
        .filter(|file| file.is_file() && file.modified().is_ok_and(|time| time <= ran))
}

fn read(path: &Path, ran: SystemTime) -> Option<Vec<Box<[u8]>>> {
    unchanged(path, ran)?;
    let lines = BufReader::new(std::fs::File::open(path).ok()?).split(b'\n').map_while(Result::ok);
    let useful = |line: Vec<u8>| {
        Some(line.trim_ascii()).filter(|it| it.len() <= MAX_LINE).unwrap_or_default().into()
    };
    Some(lines.map(useful).collect())
}
