//! Resolves `--since`, `--until` and `--range` to a window.

use crate::filter::TimeRange;
use crate::summary::Summary;
use crate::window::{Restriction, STEADY, Stretches, Window};
use anyhow::{Result, bail};
use model::{Time, Trace, TraceItem};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;
use terminal::{Progress, units};

/// The most range names that an error message lists.
const FEW: usize = 10;

/// The flags that choose a window.
#[derive(clap::Args, Default)]
pub struct WindowFlags {
    #[command(flatten)]
    times: TimeRange,
    /// Only the ranges that the application marked with this name; `steady` is the loop that was found
    #[arg(long, value_name = "NAME")]
    range: Option<String>,
}

impl WindowFlags {
    /// Resolves the flags to a window. `--range` takes one pass over the trace, and `--range steady` two.
    pub fn window(&self, trace: &Trace, progress: &Progress) -> Result<Window> {
        self.times.check()?;
        let (stretches, marked, first_enqueue) = match (&self.range, self.times.bounds()) {
            (None, None) => return Ok(Window::default()),
            (None, Some(bounds)) => (Stretches(vec![bounds]), None, None),
            (Some(name), bounds) => {
                let bounds = bounds.unwrap_or([Time(0), Time(u64::MAX)]);
                let NamedStretches { all, marked, first_enqueue } = find(name, trace, progress)?;
                let each = |(process, own)| (process, Stretches::new(own, bounds));
                let marked = marked.map(|it| it.into_iter().map(each).collect());
                (Stretches::new(all, bounds), marked, first_enqueue.map(|it| it.max(bounds[0])))
            }
        };
        if stretches.0.is_empty() {
            bail!("no part of that --range lies between --since and --until");
        }
        Ok(Window(Some(Arc::new(Restriction {
            stretches,
            marked,
            range: self.range.clone(),
            first_enqueue,
        }))))
    }
}

/// The stretches that a name stands for.
struct NamedStretches {
    all: Vec<[Time; 2]>,
    /// The intervals of each process, if they are marked ranges.
    marked: Option<FxHashMap<usize, Vec<[Time; 2]>>>,
    first_enqueue: Option<Time>,
}

fn find(name: &str, trace: &Trace, progress: &Progress) -> Result<NamedStretches> {
    let (mut found, mut others) = (FxHashMap::<_, Vec<_>>::default(), BTreeSet::new());
    trace.list(None, progress, |item| {
        match item {
            TraceItem::Range(process, range) if *range.name == *name => {
                let end = range.end.unwrap_or(Time(u64::MAX));
                found.entry(process.index).or_default().push([range.start, end]);
            }
            TraceItem::Range(_, range) if others.len() < FEW => {
                _ = others.insert(range.name.clone())
            }
            _ => {}
        }
        Ok(())
    })?;
    if !found.is_empty() {
        let all = found.values().flatten().copied().collect();
        return Ok(NamedStretches { all, marked: Some(found), first_enqueue: None });
    }
    if name.eq_ignore_ascii_case(STEADY) {
        let Some(steady) = Summary::of(trace, &Window::default(), progress)?.steady else {
            bail!(
                "--range steady: no line enqueues the same command {} or more; use --since and --until",
                units::counted(crate::phases::LEAST_STEPS, "time")
            );
        };
        let all = vec![[steady.start_ns, steady.end_ns]];
        return Ok(NamedStretches { all, marked: None, first_enqueue: Some(steady.first_enqueue) });
    }
    match others.is_empty() {
        true => {
            bail!("--range {name:?}: the application marked no range, so there is only `steady`")
        }
        false => bail!("--range {name:?}: there is no such range; there are {others:?}"),
    }
}
