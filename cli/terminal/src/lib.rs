//! Text for a terminal: units, escapes, tables, progress and messages. It knows nothing of OpenCL.
#![allow(missing_docs)]

pub mod append;
pub mod escape;
mod progress;
pub mod table;
pub mod units;

pub use progress::Progress;

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

/// The exit status for bad usage, and for input that cannot be read or judged.
pub const BAD_INPUT: u8 = 2;

/// The most warnings that one command prints.
const MAX_WARNINGS: usize = 10;

/// Writes one of cltrace's own lines to stderr. A closed stderr is no reason to fail.
pub fn say(message: &str) {
    let line = format!("cltrace: {}\n", escape::line(message.as_bytes()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Prints the result of a command that looks for faults, with colour only on a terminal. Returns
/// its exit status, which a closed pipe does not change.
pub fn print_verdict(text: &str, has_found: bool) -> anyhow::Result<ExitCode> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(u8::from(has_found))),
    }
}

/// Tells the user what a trace lacks.
pub fn warn_of(losses: &[impl Display]) {
    for loss in losses.iter().take(MAX_WARNINGS) {
        say(&format!("warning: {loss}"));
    }
    if losses.len() > MAX_WARNINGS {
        say(&format!(
            "warning: and {} more; `cltrace dump` lists them all",
            losses.len() - MAX_WARNINGS
        ));
    }
}
