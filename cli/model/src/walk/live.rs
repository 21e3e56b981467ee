//! Reads a trace that is still being written, each time continuing from where it left off.
//!
//! A call is delivered once it has returned, so a long call comes after later ones. The devices' clocks
//! are not aligned: durations are exact, and a command counts as queued when its call began.

use super::merge::Tail;
use super::numbering::Numbering;
use super::process_walker::Recorded;
use super::walker::{Detail, Records, Showing, Walker};
use crate::symbols::Binaries;
use crate::{Call, Process, ProcessState, Time, Trace, TraceItem};
use anyhow::{Context, Result};
use collector::format::capture::CallKey;
use collector::read::{self, Follower, ProcessStatus};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// A call that has not been shown yet.
struct HeldCall {
    process: Arc<Process>,
    tid: u32,
    thread_name: Vec<u8>,
    stream: u32,
    start: Time,
    raw: read::Call,
}

pub struct Live {
    files: Vec<(PathBuf, Follower)>,
    binaries: Binaries,
    walker: Walker,
    /// How many calls have been shown.
    calls: u64,
    open: Vec<HeldCall>,
    /// The trace as of the last [`Self::advance`].
    pub trace: Trace,
}

impl Live {
    pub fn open(paths: &[PathBuf], debug_directories: &[PathBuf]) -> Result<Self> {
        let follow = |path: &PathBuf| {
            Ok((
                path.clone(),
                Follower::open(path).with_context(|| format!("cannot read {path:?}"))?,
            ))
        };
        Ok(Self {
            files: paths.iter().map(follow).collect::<Result<_>>()?,
            binaries: Binaries::new(debug_directories),
            walker: Walker::default(),
            calls: 0,
            open: Vec::new(),
            trace: Trace::default(),
        })
    }

    /// Delivers the items since the last call. `hold` names a call, by pid and key, that is to stay open.
    pub fn advance(
        &mut self,
        hold: Option<(u32, CallKey)>,
        mut visitor: impl FnMut(TraceItem) -> Result<()>,
    ) -> Result<()> {
        let (mut files, mut owners, mut bookmarks) =
            (Vec::new(), FxHashMap::default(), super::merge::Bookmarks::new());
        for (position, (path, follower)) in self.files.iter_mut().enumerate() {
            let file = follower.look().with_context(|| format!("cannot read {path:?}"))?;
            file.recordings.iter().for_each(|it| _ = owners.entry(it.id).or_insert(position));
            bookmarks.extend(follower.bookmarks.clone());
            files.push((path.as_path(), file));
        }
        let trace = Trace::join(files, &self.binaries);
        self.walker.follow(&trace, Detail::All);
        let mut records = Records::new(&trace, Detail::All);
        records.numbering = Numbering::after(self.calls);
        records.merge.tail = Some(Tail { bookmarks: &bookmarks, hold, ends: Vec::new() });
        let (walker, visitor) = (&mut self.walker, &mut visitor);
        records.feed(&mut Showing { walker, trace: &trace, visitor, until: None }, |_, _| {})?;
        self.calls = records.numbering.calls;
        self.open.clear();
        for (cursor, holds) in records.merge.tail.take().into_iter().flat_map(|tail| tail.ends) {
            let (id, bookmark) =
                (cursor.process.recording.id, cursor.calls.bookmark(holds.then_some(&cursor.call)));
            self.files[owners[&id]].1.bookmarks.insert((id, cursor.stream), bookmark);
            if holds {
                let Recorded { process, tid, thread_name, stream, start, raw } =
                    Recorded::at(&cursor);
                let (process, thread_name) =
                    (trace.processes[process.index].clone(), thread_name.into());
                self.walker.0[process.index].advance_to(start);
                self.open.push(HeldCall {
                    process,
                    tid,
                    thread_name,
                    stream,
                    start,
                    raw: raw.clone(),
                });
            }
        }
        self.open.sort_by_key(|open| open.start);
        drop(records);
        self.trace = trace;
        Ok(())
    }

    /// Whether every process had ended at the last [`Self::advance`]. Under `cltrace run`, that must have
    /// ended too, since more processes may start.
    pub fn has_ended(&self) -> bool {
        let is_running =
            |process: &Arc<Process>| process.recording.status == ProcessStatus::Running;
        let is_awaited = |process: &Arc<Process>| {
            let mut parents =
                std::iter::successors(Some(process.recording.process.parent), |&pid| {
                    parent_of(pid)
                })
                .take(64);
            parents.any(|pid| {
                std::fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"cltrace\n")
                    && pid != std::process::id()
            })
        };
        let (processes, has_runs) =
            (&self.trace.processes, self.trace.runs.len() >= self.files.len());
        !processes.iter().any(is_running)
            && (has_runs || !(processes.is_empty() || processes.iter().any(is_awaited)))
    }

    /// Delivers the commands and ranges that never ended.
    pub fn finish(self, mut visitor: impl FnMut(TraceItem) -> Result<()>) -> Result<Trace> {
        self.walker.finish(&self.trace, &mut visitor)?;
        Ok(self.trace)
    }

    /// The calls that have not been shown, the oldest first, each with its process's state.
    pub fn open_calls(&self) -> impl Iterator<Item = (Call<'_>, &ProcessState)> {
        (self.calls + 1..).zip(&self.open).map(
            |(id, HeldCall { process, tid, thread_name, stream, start, raw })| {
                let walker = &self.walker.0[process.index];
                let recorded = Recorded {
                    process,
                    tid: *tid,
                    thread_name,
                    stream: *stream,
                    start: *start,
                    raw,
                };
                (walker.preview(recorded, id), &walker.state)
            },
        )
    }
}

/// None if there is no such process on this machine.
fn parent_of(pid: u32) -> Option<u32> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
}
