//! Chooses the file that this process records into, or says why it records into none.

use super::startup::Startup;
use super::stderr;
use collector::cluster;
use collector::file::TraceFile;
use collector::options::{self, Settings, output};
use std::path::PathBuf;

/// None if the file is the application's own.
pub fn choose(startup: &Startup, settings: &Settings) -> Option<PathBuf> {
    let Some(template) = settings.get(&options::OUTPUT) else {
        return Some(startup.default_output());
    };
    let name = PathBuf::from(cluster::expand(template).0);
    let path = startup.cwd.join(&name);
    // The writer adds to a trace, and refuses anything else that has bytes.
    let is_unwritten = path.metadata().map_or(true, |it| it.is_file() && it.len() == 0);
    match is_unwritten.then(|| output::conflict(&path, &startup.argv, &startup.cwd)).flatten() {
        Some(conflict) => {
            stderr::complain(&format!(
                "cannot write the trace {path:?}: {conflict}; the program runs on untraced"
            ));
            None
        }
        None => Some(name),
    }
}

/// For a process whose settings are unusable. Its stderr may go nowhere, so the trace that its parent
/// began is told too.
pub fn decline(startup: &Startup, reason: &str) {
    stderr::complain(&format!("{reason}; the program runs on untraced"));
    if let Some(template) = startup.variable(&options::OUTPUT.variable()) {
        let path = startup.cwd.join(cluster::expand(&template).0);
        if output::is_trace(&path) {
            TraceFile::write_unrecorded(&path, reason);
        }
    }
}
