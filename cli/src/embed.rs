//! Adds to a trace the facts that can only be found on the machine that has its binaries.

use crate::diagnosis::driver_load;
use anyhow::Result;
use collector::file::TraceFile;
use collector::format::metadata::Metadata;
use model::{Trace, TraceItem};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::path::Path;
use terminal::Progress;

/// Finds out which drivers the processes of `trace` could not load, and appends that to its file.
pub fn driver_failures(path: &Path, trace: &mut Trace) -> Result<()> {
    let found = driver_load::complete(trace);
    if !found.is_empty() {
        TraceFile::open(path)?.annotate(Metadata::DriverFailures(found))?;
    }
    Ok(())
}

/// Appends the source lines of a trace's calls, and the drivers that failed to load.
pub fn source_lines(path: &Path) -> Result<()> {
    let progress = Progress::hidden();
    let (mut symbols, mut seen) = (BTreeMap::new(), FxHashSet::default());
    let mut trace = Trace::open(&[path.into()], &[], &progress)?;
    driver_failures(path, &mut trace)?;
    trace.list(None, &progress, |event| {
        if let TraceItem::Call(call, _) = event
            && let Some(site) = Some(call.site()).filter(|site| seen.insert(site.clone()))
        {
            symbols.extend(
                site.symbols().map(|it| ((it.path.clone(), it.build_id.clone(), it.offset), it)),
            );
        }
        Ok(())
    })?;
    Ok(TraceFile::open(path)?.annotate(Metadata::Symbols(symbols.into_values().collect()))?)
}
