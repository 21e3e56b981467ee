//! Puts the model and its analyses into words and JSON.

pub mod escape;
pub mod json;
mod json_command;
pub mod listing;
mod progress;
pub mod summary;
pub mod units;

pub use progress::Progress;

use crate::model::Loss;
use std::io::{BufWriter, StdoutLock, Write};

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
