//! Walks the processes of a job side by side. One thread merges and numbers all records, and passes
//! each on to its process's shard, which has a thread and a visitor of its own.

use super::process_walker::{Annotated, ProcessWalker, Recorded};
use super::walker::{Detail, RecordSink, Records, Walker};
use crate::{Loss, Process, SkimmedCalls, Time, Trace, Visitor};
use anyhow::{Context, Result};
use collector::format::Ticks;
use collector::format::annotation::Annotation;
use collector::read;
use smallvec::SmallVec;
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use terminal::Progress;

/// It does not depend on the machine, so neither does the order in which results are added up.
const MAX_SHARDS: usize = 16;

const BATCH_RECORDS: usize = 1024;
const BATCH_BYTES: usize = 1 << 20;
/// So many batches can wait for each shard.
const MAX_WAITING: usize = 2;

/// A visitor whose work on different processes can be done apart.
pub trait Shard: Visitor + Send {
    /// Takes over all that `other` has, which has seen other processes. What never ended and the end
    /// of each process are shown afterwards.
    fn absorb(&mut self, other: Self);
}

enum Body {
    /// With its id, its stream and its thread's name.
    Call(u64, u32, SmallVec<[u8; 16]>),
    Annotation([Ticks; 2]),
}

struct Head {
    process: usize,
    tid: u32,
    start: Time,
    body: Body,
}

#[derive(Default)]
struct Batch {
    heads: Vec<Head>,
    /// Only the first `used` count. The others keep their memory for the next time.
    calls: Vec<read::Call>,
    used: usize,
    annotations: Vec<Annotation>,
    bytes: usize,
}

/// The merging thread's end of a shard.
struct Feed {
    batch: Batch,
    full: SyncSender<Batch>,
    empty: Receiver<Batch>,
}

impl Feed {
    #[inline]
    fn push(&mut self, head: Head) -> Result<()> {
        self.batch.heads.push(head);
        let is_full = self.batch.heads.len() == BATCH_RECORDS || self.batch.bytes >= BATCH_BYTES;
        if is_full { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<()> {
        let mut empty = self.empty.try_recv().unwrap_or_default();
        empty.heads.clear();
        empty.annotations.clear();
        (empty.used, empty.bytes) = (0, 0);
        self.full
            .send(std::mem::replace(&mut self.batch, empty))
            .ok()
            .context("a shard has stopped")
    }
}

/// Where a process is walked: its shard, and its position among that shard's processes.
#[derive(Clone, Copy)]
struct Seat {
    shard: usize,
    position: usize,
}

struct Feeds<'a, V> {
    shards: Vec<Feed>,
    seats: &'a [Seat],
    /// It gets the skimmed calls.
    visitor: &'a mut V,
}

impl<V> Feeds<'_, V> {
    fn of(&mut self, process: usize) -> &mut Feed {
        &mut self.shards[self.seats[process].shard]
    }
}

impl<V: Visitor> RecordSink for Feeds<'_, V> {
    #[inline]
    fn call(&mut self, call: Recorded, id: u64) -> Result<()> {
        let Recorded { process, tid, thread_name, stream, start, raw } = call;
        let feed = self.of(process.index);
        let Batch { calls, used, bytes, .. } = &mut feed.batch;
        if *used == calls.len() {
            calls.push(read::Call::default());
        }
        *bytes += calls[*used].copy_from(raw);
        *used += 1;
        let body = Body::Call(id, stream, SmallVec::from_slice(thread_name));
        feed.push(Head { process: process.index, tid, start, body })
    }

    #[inline]
    fn annotation(&mut self, annotated: Annotated) -> Result<()> {
        let Annotated { process, tid, start, ticks, annotation } = annotated;
        let feed = self.of(process.index);
        if !matches!(
            annotation,
            Annotation::Command(_) | Annotation::Mark(_) | Annotation::Verdict(_)
        ) {
            // It may hold a build's log, or a piece of a capture.
            feed.batch.bytes += BATCH_BYTES / 16;
        }
        feed.batch.annotations.push(annotation.clone());
        feed.push(Head { process: process.index, tid, start, body: Body::Annotation(ticks) })
    }

    fn skimmed(&mut self, calls: &SkimmedCalls) {
        self.visitor.skimmed(calls);
    }
}

/// A shard's thread. `walkers` are those of its processes, in their order.
fn show(
    trace: &Trace,
    walkers: &mut [ProcessWalker],
    seats: &[Seat],
    (full, empty): (Receiver<Batch>, Sender<Batch>),
    visitor: &mut impl Visitor,
) -> Result<()> {
    for batch in full {
        let (mut calls, mut annotations) = (0, 0);
        for &Head { process, tid, start, ref body } in &batch.heads {
            let (walker, process) =
                (&mut walkers[seats[process].position], &*trace.processes[process]);
            match *body {
                Body::Call(id, stream, ref thread_name) => {
                    let raw = &batch.calls[calls];
                    calls += 1;
                    let call = Recorded { process, tid, thread_name, stream, start, raw };
                    walker.take_call(call, id, trace, visitor)?;
                }
                Body::Annotation(ticks) => {
                    let annotation = &batch.annotations[annotations];
                    annotations += 1;
                    let annotated = Annotated { process, tid, start, ticks, annotation };
                    walker.take_annotation(annotated, trace, visitor)?;
                }
            }
        }
        let _ = empty.send(batch);
    }
    Ok(())
}

impl Trace {
    /// Shows each process's items, in their order, to one of several visitors that `new` makes.
    /// Returns those as one, and all that the trace lacks.
    pub fn fold<V: Shard>(
        &self,
        detail: Detail,
        progress: &Progress,
        new: impl Fn() -> V + Sync,
    ) -> Result<(V, Vec<Loss>)> {
        let mut all = new();
        if self.processes.len() <= 1 {
            return self.pass(detail, None, progress, &mut all).map(|losses| (all, losses));
        }
        let keep = |visitor: V, walker| Ok((visitor, walker));
        let (shards, losses) =
            self.walk_shards(detail, progress, |it| it.index, &mut all, new, keep)?;
        let mut rest = Walker::default();
        for (visitor, walker) in shards {
            all.absorb(visitor);
            rest.0.extend(walker.0);
        }
        rest.0.sort_by_key(|walker| walker.state.process.index);
        rest.finish(self, &mut all).map(|()| (all, losses))
    }

    /// Processes with the same `key` go to the same visitor, which never leaves its thread. `close` gets it
    /// there, with the walker that has yet to show the ends of its processes. Skimmed calls go to `skimmed`.
    pub fn walk_shards<V: Visitor, R: Send>(
        &self,
        detail: Detail,
        progress: &Progress,
        key: impl Fn(&Process) -> usize,
        skimmed: &mut impl Visitor,
        new: impl Fn() -> V + Sync,
        close: impl Fn(V, Walker) -> Result<R> + Sync,
    ) -> Result<(Vec<R>, Vec<Loss>)> {
        let (mut records, mut walker) = (Records::new(self, detail), Walker::default());
        walker.follow(self, detail);
        let (mut shards, mut seats) = (Vec::<Walker>::new(), Vec::new());
        for process in walker.0 {
            let shard = key(&process.state.process) % MAX_SHARDS;
            shards.resize_with(shards.len().max(shard + 1), Walker::default);
            seats.push(Seat { shard, position: shards[shard].0.len() });
            shards[shard].0.push(process);
        }
        let (seats, new, close) = (&seats[..], &new, &close);
        let results = std::thread::scope(|scope| {
            let (mut feeds, mut threads) = (Vec::new(), Vec::new());
            for mut walker in shards {
                let ((full, to_show), (shown, empty)) = (sync_channel(MAX_WAITING), channel());
                feeds.push(Feed { batch: Batch::default(), full, empty });
                threads.push(std::thread::Builder::new().spawn_scoped(scope, move || {
                    let mut visitor = new();
                    show(self, &mut walker.0, seats, (to_show, shown), &mut visitor)?;
                    close(visitor, walker)
                })?);
            }
            let mut feeds = Feeds { shards: feeds, seats, visitor: skimmed };
            let fed = records
                .feed(&mut feeds, |done, all| progress.progress("reading", done, all))
                .and_then(|()| feeds.shards.iter_mut().try_for_each(Feed::send));
            drop(feeds);
            let ended = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|it| resume_unwind(it)));
            // If both failed, the shard's error is the cause.
            ended.collect::<Result<Vec<R>>>().and_then(|results| fed.map(|()| results))
        })?;
        Ok((results, records.losses(self)))
    }
}
