//! Finds the launches that a user names: among those that `--capture` has stored, or in a whole run.

use super::captured::{CapturedLaunch, Gatherer};
use crate::script::{Launch, Script, Slice, Slicer};
use anyhow::{Context, Result, ensure};
use collector::format::capture;
use collector::kernel_name;
use collector::selector::Selector;
use model::{Trace, TraceItem};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use terminal::{Progress, units};

/// The most launches or kernels that an error message lists.
const MAX_LISTED: usize = 20;

pub enum Launches {
    /// With the path of their trace.
    Captured(Vec<CapturedLaunch>, PathBuf),
    OfWholeRun(Vec<Script>, Selector),
}

impl Launches {
    /// It finds at least one, or fails.
    pub fn find(
        path: &Path,
        trace: &Trace,
        wanted: Option<&Selector>,
        progress: &Progress,
    ) -> Result<Self> {
        let (found, others) = if super::is_whole(trace) {
            let wanted = wanted.with_context(|| {
                format!("{path:?} holds a whole run: give --all, or --launch KERNEL[:N]")
            })?;
            let scripts = super::whole_run(path, trace, progress)?;
            let launches = scripts.iter().flat_map(Script::launches);
            let counts = launches.map(|it| (kernel_name::short(&it.name), it.ordinal));
            let kernels = BTreeMap::from_iter(counts).into_iter();
            let kernels =
                kernels.map(|(name, n)| format!("{name} ({})", units::counted(n, "launch")));
            let kernels: Vec<_> = kernels.take(MAX_LISTED).collect();
            (Self::OfWholeRun(scripts, wanted.clone()), kernels)
        } else {
            let is_wanted =
                |it: &capture::Launch| wanted.is_none_or(|own| own.matches(&it.name, it.ordinal));
            let mut gatherer = Gatherer::default();
            let losses = trace.walk(progress, |item| {
                gatherer.add(item);
                let TraceItem::Capture(captured) = item else { return Ok(()) };
                gatherer.keep_bytes(captured, is_wanted).context("cannot write a temporary file")
            })?;
            terminal::warn_of(&losses);
            let all = gatherer.finish();
            ensure!(
                !all.is_empty(),
                "{path:?} has no captured launch; record one with `cltrace run --capture KERNEL[:N]`, or all with --capture-all"
            );
            let (found, others): (Vec<_>, Vec<_>) =
                all.into_iter().partition(|it| is_wanted(&it.description));
            let others = others.iter().take(MAX_LISTED).map(|it| &it.description);
            let others =
                others.map(|it| format!("{}:{}", kernel_name::short(&it.name), it.ordinal));
            (Self::Captured(found, path.into()), others.collect())
        };
        ensure!(found.count() > 0, "{path:?} has no such launch; it has {}", others.join(", "));
        Ok(found)
    }

    pub fn keep_processes(&mut self, is_wanted: impl Fn(u32) -> bool) {
        match self {
            Self::Captured(all, _) => all.retain(|launch| is_wanted(launch.pid)),
            Self::OfWholeRun(scripts, _) => scripts.retain(|script| is_wanted(script.pid)),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Captured(all, _) => all.len(),
            Self::OfWholeRun(scripts, wanted) => {
                let launches = scripts.iter().flat_map(Script::launches);
                launches.filter(|it| wanted.picks(&it.name, it.ordinal)).count()
            }
        }
    }

    /// Each is made when it is asked for, so that only one launch's memory is held at a time.
    pub fn slices<'a>(&'a self, trace: &'a Trace) -> Box<dyn Iterator<Item = Result<Slice>> + 'a> {
        match self {
            Self::Captured(all, path) => Box::new(all.iter().map(|launch| launch.slice(path))),
            Self::OfWholeRun(scripts, wanted) => Box::new(scripts.iter().flat_map(move |script| {
                let is_wanted = |it: &Launch| wanted.picks(&it.name, it.ordinal);
                let mut slicer = Slicer::new(trace, script);
                let picked = script.launches().filter(move |it| is_wanted(it));
                picked.filter_map(move |_| slicer.next(is_wanted).transpose())
            })),
        }
    }
}
