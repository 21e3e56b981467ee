//! Writes a trace in the formats of other tools, a file for each.

mod chrome;
pub mod destination;

use crate::analysis::filter::TimeRange;
use crate::model::{Event, Loss, Trace, Watcher};
use anyhow::Result;
use destination::Destination;
use std::path::Path;

/// A format to convert to.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Chrome's trace JSON, for Perfetto and chrome://tracing (.json)
    Chrome,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Chrome),
            _ => None,
        }
    }
}

/// Takes a trace's events one at a time.
trait Exporter {
    fn event(&mut self, event: Event) -> Result<()>;

    fn finish(self: Box<Self>, losses: &[Loss]) -> Result<()>;
}

/// Converts the part of `trace` that lies in `range`. Returns what the trace lacks.
pub fn write(
    trace: &Trace,
    range: &TimeRange,
    format: Format,
    destination: &Destination,
    watcher: &dyn Watcher,
) -> Result<Vec<Loss>> {
    let mut exporter: Box<dyn Exporter> = match format {
        Format::Chrome => Box::new(chrome::Chrome::new(destination.writer()?, trace)?),
    };
    let losses = trace.replay(watcher, |event| {
        let Event::Call(call) = event;
        if range.meets(call.start, call.outcome.end()) { exporter.event(event) } else { Ok(()) }
    })?;
    exporter.finish(&losses)?;
    Ok(losses)
}
