//! Joins traces, and puts all their processes on one time axis.

use crate::clocks::device::DeviceClock;
use crate::clocks::host::{self, HostClock};
use crate::items::origins::Origins;
use crate::symbols::{Binaries, Sites};
use crate::{DeviceKey, Process, Time};
use collector::format::metadata::{Anchor, DriverFailure, Run};
use collector::format::signature::Signature;
use collector::read::{self, Recording};
use rustc_hash::FxHashMap;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use terminal::escape;

/// One or more trace files, combined.
#[derive(Default)]
pub struct Trace {
    /// In the order in which they began to record.
    pub processes: Vec<Arc<Process>>,
    /// What `cltrace run` recorded about the applications that it started.
    pub runs: Vec<Run>,
    /// The drivers that its processes could not load.
    pub driver_failures: Vec<DriverFailure>,
    /// What is known to be missing before any call is read.
    pub losses: Vec<Loss>,
    /// The clock of each device that has timed commands.
    pub clocks: FxHashMap<DeviceKey, DeviceClock>,
    /// The builds of all processes, once they have been needed. None while the trace is being followed.
    pub(crate) origins: Option<OnceLock<Origins>>,
}

/// A part of the run that is missing from the trace by accident.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Loss {
    pub pid: Option<u32>,
    pub reason: String,
    /// The number of calls, where it is known.
    pub calls: Option<u64>,
}

impl Loss {
    pub(crate) fn of(pid: u32, reason: &str) -> Self {
        Self { pid: Some(pid), reason: reason.into(), calls: None }
    }
}

impl std::fmt::Display for Loss {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.pid.map_or(Ok(()), |pid| write!(out, "process {pid}: "))?;
        out.write_str(&escape::line(self.reason.as_bytes()))
    }
}

impl Trace {
    pub(crate) fn join(files: Vec<(&Path, read::Trace)>, binaries: &Binaries) -> Self {
        let (mut trace, mut recordings, mut seen) = (Self::default(), Vec::new(), HashSet::new());
        for (path, file) in files {
            trace.losses.extend(file.losses.into_iter().map(|loss| Loss {
                pid: None,
                reason: format!("{path:?}: {}", loss.reason),
                calls: loss.calls,
            }));
            trace.runs.extend(file.runs);
            trace.driver_failures.extend(file.driver_failures);
            binaries.learn(file.symbols);
            // A trace that is named twice counts once.
            recordings.extend(file.recordings.into_iter().filter(|found| seen.insert(found.id)));
        }
        trace.place(recordings, binaries);
        trace
    }

    /// Pairs each process with the result of `make`, which is called once for each distinct function table.
    pub(crate) fn by_table<T: Clone>(
        &self,
        make: impl Fn(&[Signature]) -> T,
    ) -> impl Iterator<Item = (&Arc<Process>, T)> {
        let mut made = FxHashMap::default();
        self.processes.iter().map(move |process| {
            let table = &process.recording.table;
            (process, made.entry(table.as_ptr()).or_insert_with(|| make(table)).clone())
        })
    }

    /// Puts the processes on one time axis. Those of one boot share the monotonic clock, and different
    /// boots are aligned by their wall clocks.
    fn place(&mut self, mut recordings: Vec<Recording>, binaries: &Binaries) {
        let mut to_wall: HashMap<String, i128> = HashMap::new();
        for recording in &mut recordings {
            recording.anchors = host::usable(&recording.anchors);
            if let Some(first) = recording.anchors.first() {
                let offset = i128::from(first.wall) - i128::from(first.monotonic);
                to_wall.entry(recording.process.boot.clone()).or_insert(offset);
            }
        }
        let wall = |recording: &Recording, monotonic: u64| {
            Some(i128::from(monotonic) + to_wall.get(&recording.process.boot)?)
        };
        let begins = |recording: &Recording| wall(recording, recording.anchors.first()?.monotonic);
        recordings.sort_by_key(|recording| (begins(recording), recording.id));
        let origin = recordings.iter().find_map(begins).unwrap_or(0);

        for (index, recording) in recordings.into_iter().enumerate() {
            let pid = recording.id.pid();
            self.losses.extend(
                recording
                    .losses
                    .iter()
                    .map(|loss| Loss { calls: loss.calls, ..Loss::of(pid, &loss.reason) }),
            );
            if recording.anchors.len() < 2 && !recording.streams.is_empty() {
                self.losses
                    .push(Loss::of(pid, "its clock's rate is lost, so its times are not to scale"));
            }
            let place = |monotonic| {
                let since_origin = wall(&recording, monotonic).unwrap_or(origin) - origin;
                Time(since_origin.clamp(0, i64::MAX.into()) as u64)
            };
            let earliest = recording.streams.iter().map(|stream| stream.head().base).min();
            let guess = [Anchor { ticks: earliest.unwrap_or_default(), ..Anchor::default() }];
            let anchors =
                if recording.anchors.is_empty() { &guess } else { &recording.anchors[..] };
            let (clock, first) = (HostClock::new(anchors, place), anchors[0]);
            let start = clock.time(first.ticks);
            self.processes.push(Arc::new(Process {
                index,
                pid,
                start,
                start_unix: first.wall,
                sites: Sites::new(&recording, first.wall, binaries),
                recording,
                clock,
            }));
        }
    }
}
