//! Puts into a trace what only the machine that has its binaries can tell.

use crate::diagnosis::driver_load;
use anyhow::Result;
use model::{Trace, TraceItem};
use terminal::Progress;

use collector::file::TraceFile;
use collector::format::metadata::Metadata;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

/// Finds out which drivers the processes of `trace` could not load, and tells its file.
pub fn driver_failures(path: &Path, trace: &mut Trace) -> Result<()> {
    let found = driver_load::complete(trace);
    if !found.is_empty() {
        TraceFile::open(path)?.annotate(Metadata::DriverFailures(found))?;
    }
    Ok(())
}

/// The source lines of its calls, with the drivers' failures.
pub fn source_lines(path: &Path) -> Result<()> {
    let (progress, mut symbols, mut seen) =
        (Progress::hidden(), BTreeMap::new(), HashSet::<_, rustc_hash::FxBuildHasher>::default());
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
