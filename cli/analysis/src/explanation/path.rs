//! Turns the critical path into rows, by merging the parts that have the same line and kind.

use super::category::TimeCategory;
use super::ending::FinalStretch;
use crate::schedule::critical_path::{CriticalPath, PathPart};
use crate::schedule::{HostInterval, Schedule, TaskSource};
use crate::variants;
use model::{Object, Site};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// One row of the critical path. The names of the fields are keys of `explain --json`.
#[derive(Clone, Serialize)]
pub struct PathEntry {
    pub kind: TimeCategory,
    /// The name of the kernel, command type or function. For host code, the name of the call after it.
    pub name: Option<Arc<str>>,
    pub location: Option<String>,
    pub total_ns: u64,
    /// The part of `total_ns` that lies in the steady loop.
    pub steady_ns: u64,
    pub count: u64,
    /// For the host's code: the line of the call before it.
    pub after: Option<String>,
    /// For a command: the program, and the work-items or bytes, of the first such command.
    pub program: Option<Object>,
    pub size: Option<u64>,
    /// The row is the time up to the end of its process, such as a call or a kernel that never finished.
    pub unfinished: bool,
    /// The row's description and location, as the text output shows them.
    pub what: String,
    pub place: String,
    #[serde(skip)]
    pub site: Option<Site>,
    #[serde(skip)]
    pub parts: Vec<PathPart>,
}

/// Classifies and names the parts of a path.
pub struct PartNames<'a> {
    pub schedule: &'a Schedule,
    /// What each process left unfinished, by process index.
    pub stops: FxHashMap<usize, FinalStretch>,
}

impl PartNames<'_> {
    pub fn kind(&self, part: PathPart) -> TimeCategory {
        match part {
            PathPart::Running(it) => TimeCategory::of(self.schedule.sources[it].activity),
            PathPart::Latency(_) => TimeCategory::Latency,
            PathPart::Untimed(_) => TimeCategory::Untimed,
            PathPart::Host(_) => TimeCategory::Host,
            PathPart::ShortCalls(_) => TimeCategory::Call,
            PathPart::Tracer => TimeCategory::Tracer,
            PathPart::OtherRanks => TimeCategory::OtherProcesses,
            PathPart::End(process) => {
                self.stops.get(&process).map_or(TimeCategory::Host, |stop| stop.kind)
            }
        }
    }

    /// The total time of each kind on a path, largest first: within the window, and within the loop.
    pub fn by_kind(&self, path: &CriticalPath) -> [Vec<(TimeCategory, u64)>; 2] {
        [0, 1].map(|within| {
            let mut sums = BTreeMap::<_, u64>::new();
            for (part, share) in &path.parts {
                *sums.entry(self.kind(*part)).or_default() += share.time[within];
            }
            let mut sums: Vec<_> = sums.into_iter().filter(|(_, sum)| *sum > 0).collect();
            sums.sort_by_key(|(_, sum)| std::cmp::Reverse(*sum));
            sums
        })
    }
}

fn row(parts: &PartNames, part: PathPart) -> (PathEntry, Option<(u64, u32)>) {
    let (sources, kind) = (&parts.schedule.sources, parts.kind(part));
    let (source, before, site, name) = match part {
        PathPart::Running(it) | PathPart::Latency(it) | PathPart::Untimed(it) => {
            let source = &sources[it];
            (Some(source), None, Some(&source.site), Some(source.name.clone()))
        }
        PathPart::Host(it) => {
            let HostInterval { after, until: (site, name), .. } = sources.interval(it);
            (None, after.as_ref(), Some(site), Some(name.clone()))
        }
        PathPart::ShortCalls(it) => (None, None, Some(&sources.interval(it).until.0), None),
        PathPart::Tracer | PathPart::OtherRanks | PathPart::End(_) => (None, None, None, None),
    };
    let short = collector::kernel_name::short(name.as_deref().unwrap_or_default());
    let what = match kind {
        TimeCategory::Kernel => format!("kernel {short}"),
        TimeCategory::Call if name.is_none() => "setting arguments, and queries".into(),
        TimeCategory::Latency if source.is_some_and(TaskSource::is_command) => {
            format!("latency before {short}")
        }
        TimeCategory::Latency => format!("latency of {short}"),
        TimeCategory::Untimed => format!("{short}, for untimed commands"),
        TimeCategory::Host => "host code".into(),
        TimeCategory::Tracer | TimeCategory::OtherProcesses => kind.words().into(),
        _ => short.into(),
    };
    let [after, here] = [before, site].map(|it| it.map(Site::to_string));
    let place = after
        .filter(|it| Some(it) != here.as_ref())
        .into_iter()
        .chain(here)
        .collect::<Vec<_>>()
        .join(" to ");
    let [after, location] = [before, site].map(|it| it?.location().file_and_line.clone());
    let command = source.filter(|it| it.is_command() && kind != TimeCategory::Latency);
    let (program, size) = (command.and_then(|it| it.program), command.map(|it| it.size));
    let variant = size.map(|size| (program.map_or(0, |it| it.0), variants::class_of(size)));
    let mut row = PathEntry {
        kind,
        name,
        location,
        total_ns: 0,
        steady_ns: 0,
        count: 0,
        after,
        program: program.map(|it| it.1),
        size,
        unfinished: matches!(part, PathPart::End(_)),
        what,
        place,
        site: site.cloned(),
        parts: Vec::new(),
    };
    if let PathPart::End(process) = part
        && let Some(stop) = parts.stops.get(&process)
    {
        (row.name, row.what, row.site) = (stop.name.clone(), stop.what.clone(), stop.site.clone());
        row.place = stop.site.as_ref().map(Site::to_string).unwrap_or_default();
        row.location = stop.site.as_ref().and_then(|it| it.location().file_and_line.clone());
    }
    (row, variant)
}

/// Merges parts into rows, the largest first. Each has a count, and its time in all and in the loop.
fn merged(
    names: &PartNames,
    parts: impl Iterator<Item = (PathPart, u64, [u64; 2])>,
) -> Vec<PathEntry> {
    let (mut parts, mut rows) = (parts.collect::<Vec<_>>(), BTreeMap::new());
    parts.sort_unstable();
    for (part, count, [total, steady]) in parts.into_iter().filter(|(.., time)| time[0] > 0) {
        let (new, variant) = row(names, part);
        let key = (
            new.kind,
            new.name.clone().filter(|_| new.kind != TimeCategory::Host),
            new.place.clone(),
            new.location.clone(),
            (variant, new.unfinished),
        );
        let row = rows.entry(key).or_insert(new);
        (row.count, row.total_ns, row.steady_ns) =
            (row.count + count, row.total_ns + total, row.steady_ns + steady);
        row.parts.push(part);
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns));
    rows
}

pub fn on(parts: &PartNames, path: &CriticalPath) -> Vec<PathEntry> {
    merged(parts, path.parts.iter().map(|(part, share)| (*part, share.count, share.time)))
}

/// The path's intervals in time order, each with the position of its row and the index of its process.
pub fn in_time(rows: &[PathEntry], path: &CriticalPath) -> Vec<(usize, usize, u64, u64)> {
    let parts =
        rows.iter().enumerate().flat_map(|(at, row)| row.parts.iter().map(move |part| (part, at)));
    let positions: BTreeMap<_, _> = parts.collect();
    let stretches = path.stretches.iter().rev();
    stretches
        .filter_map(|(part, process, [from, to])| {
            Some((*positions.get(part)?, *process, *from, *to))
        })
        .collect()
}

/// The rows for the kernels, transfers and builds that are off the path.
pub fn off(parts: &PartNames, path: &CriticalPath) -> Vec<PathEntry> {
    let (schedule, off) = (parts.schedule, parts.schedule.off_the_path(path));
    merged(
        parts,
        off.map(|(source, time)| {
            (PathPart::Running(source), schedule.sources[source].count, [time, 0])
        }),
    )
}
