//! Shows a place in the application's code, with its line of source where that is still the same.

use super::escape;
use crate::model::{Frame, Location};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::SystemTime;

/// A longer line is generated code, and no help.
const MAX_LINE: usize = 200;

/// As `src/app.c:12 in main`. A path within the working directory is shown from there.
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

/// The frames beyond the call's own.
pub fn callers(location: &Location) -> impl Iterator<Item = String> {
    // What comes before `main` is the same in every program.
    let outer = &location.frames[location.own..];
    let end = outer
        .iter()
        .position(|it| it.function.as_deref() == Some("main"))
        .map_or(outer.len(), |at| at + 1);
    outer[1..end].iter().map(frame)
}

/// A frame's line, unless its file has changed since `ran`.
pub fn source_line(frame: &Frame, ran: SystemTime) -> Option<String> {
    let path = Path::new(frame.file.as_ref()?);
    path.metadata()
        .ok()
        .filter(|file| file.is_file() && file.modified().is_ok_and(|time| time <= ran))?;
    let mut lines = BufReader::new(std::fs::File::open(path).ok()?).split(b'\n');
    let line = lines.nth((frame.line? as usize).checked_sub(1)?)?.ok()?;
    Some(line.trim_ascii()).filter(|line| (1..=MAX_LINE).contains(&line.len())).map(escape::line)
}
