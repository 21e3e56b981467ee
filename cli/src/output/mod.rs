//! Puts the model and its analyses into words and JSON.

pub mod append;
pub mod batch;
pub mod comparison;
pub mod escape;
pub mod explanation;
pub mod findings;
pub mod json;
pub mod json_finding;
pub mod listing;
pub mod pipeline;
pub mod place;
mod progress;
pub mod schema;
pub mod summary;
pub mod table;
pub mod top;

pub use progress::Progress;

use crate::model::Loss;
use std::io::{BufWriter, ErrorKind, StdoutLock, Write};
use std::process::ExitCode;

/// The most warnings that one command prints.
const MAX_WARNINGS: usize = 10;

/// Writes one of cltrace's own lines to stderr. A closed stderr is no reason to fail.
pub fn say(message: &str) {
    let line = format!("cltrace: {}\n", escape::line(message.as_bytes()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Standard output, for a command's results. The caller flushes it.
pub fn results() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(64 << 10, std::io::stdout().lock())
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
pub fn warn_of(losses: &[Loss]) {
    for loss in losses.iter().take(MAX_WARNINGS) {
        say(&format!("warning: {}", listing::loss(loss)));
    }
    if losses.len() > MAX_WARNINGS {
        say(&format!(
            "warning: and {} more; `cltrace dump` lists them all",
            losses.len() - MAX_WARNINGS
        ));
    }
}
