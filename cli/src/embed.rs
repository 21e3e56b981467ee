//! Puts the source lines of a trace's calls into it, for a machine that does not have its binaries.

use crate::model::{Event, Trace};
use crate::output::Progress;
use anyhow::Result;

use collector::format::note::Note;
use collector::record::TraceFile;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

pub fn source_lines(path: &Path) -> Result<()> {
    let (progress, mut symbols, mut seen) =
        (Progress::hidden(), BTreeMap::new(), HashSet::<_, rustc_hash::FxBuildHasher>::default());
    Trace::open(&[path.into()], &[], &progress)?.replay(&progress, |event| {
        if let Event::Call(call, _) = event
            && let Some(site) = Some(call.site()).filter(|site| seen.insert(site.clone()))
        {
            symbols.extend(
                site.symbols().map(|it| ((it.path.clone(), it.build_id.clone(), it.offset), it)),
            );
        }
        Ok(())
    })?;
    Ok(TraceFile::open(path)?.annotate(Note::Symbols(symbols.into_values().collect()))?)
}
