//! Builds a plan's kernel, runs it, and reads its log.

use super::Debuggee;
use crate::engine::Stopped;
use crate::session::{KernelId, Refused, Run};
use anyhow::{Context, Result, anyhow};
use collector::format::capture::Side;
use kernel::record::log::{ENTRY_BYTES, Entry, WORDS_PER_OBJECT, Word};
use kernel::record::{ObjectId, Plan, Restraints, Site};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};
use terminal::units;

/// How long a launch that is not known to end may run, before its loops get a limit.
const PATIENCE: Duration = Duration::from_secs(5);

/// With a limit, all work-items together get about so many turns of each loop.
const TURNS: u64 = 1 << 28;
const TURNS_OF_EACH: [u64; 2] = [1 << 12, 1 << 20];

/// How an interpreter ends if the user presses Ctrl-C.
const INTERRUPTED: &str = "ended with SIGINT";

/// Enough for any vector.
const ALIGNMENT: u64 = 128;

pub(super) struct Build {
    plan: Plan,
    restraints: Restraints,
    pub kernel: KernelId,
    pub sites: Arc<[Site]>,
}

#[derive(Clone, Default)]
pub(super) struct Request {
    /// The work-item that logs.
    pub item: Option<u64>,
    /// The numbers of the entries to keep.
    pub entries: Range<u64>,
    pub visit: u64,
    /// The byte whose writers are to be marked.
    pub written: Option<(ObjectId, i64)>,
    /// The room for a mark or a count of each work-item, and for each one's value.
    pub bits_per_item: u64,
    pub bytes_per_value: u64,
}

pub(super) struct Log {
    pub entries: Vec<Entry>,
    /// There are entries after those that were kept.
    pub has_more: bool,
    pub hash: u64,
    pub was_cut: bool,
    pub items: Vec<u8>,
    pub values: Vec<u8>,
}

impl Debuggee {
    pub(super) fn build(&mut self, plan: Plan) -> Result<Build> {
        let rewritten = self.outline.instrument(&plan, self.restraints);
        let rewritten =
            rewritten.map_err(|why| anyhow!("its kernel cannot be rewritten: {why}"))?;
        let recipe = self.recipe(rewritten.source)?;
        let kernel = match self.session.build(&recipe) {
            Err(error) if error.to_string().contains(INTERRUPTED) => Err(anyhow!("interrupted")),
            Err(error) if error.is::<Refused>() => {
                self.session.original()?;
                let errors: Vec<_> = error
                    .to_string()
                    .lines()
                    .filter_map(|it| Some(it.split_once("error: ")?.1.to_owned()))
                    .collect();
                let why = if errors.is_empty() { error.to_string() } else { errors.join("; ") };
                Err(anyhow!("the compiler of {} refuses it: {why}", self.device_name()))
            }
            built => built,
        }?;
        Ok(Build { plan, restraints: self.restraints, kernel, sites: rewritten.sites.into() })
    }

    /// The header with the table of objects, and the offsets of the entries, the marks, the values and the end.
    fn lay_out(&self, request: &Request) -> Result<(Vec<u64>, [u64; 4])> {
        let mut header = vec![0; Word::ALL.len()];
        for &object in self.outline.objects() {
            header.push(self.size_of(object));
            header.extend([0; WORDS_PER_OBJECT - 1]);
        }
        let count = self.grid.count;
        let sizes = [
            Some(header.len() as u64 * 8),
            Some((request.entries.end - request.entries.start) * ENTRY_BYTES as u64),
            count.checked_mul(request.bits_per_item).map(|bits| bits.div_ceil(8)),
            count.checked_mul(request.bytes_per_value),
        ];
        let (mut ends, mut end) = ([0; 4], 0u64);
        for (own, size) in ends.iter_mut().zip(sizes) {
            let next = size.and_then(|it| end.checked_add(it)?.checked_next_multiple_of(ALIGNMENT));
            end = next.context("the launch has too many work-items")?;
            *own = end;
        }
        let (object, offset) = request.written.unwrap_or((ObjectId(0), 0));
        for (word, value) in [
            (Word::Item, request.item.unwrap_or(u64::MAX)),
            (Word::First, request.entries.start),
            (Word::End, request.entries.end),
            (Word::Visit, request.visit),
            (Word::WrittenObject, object.0.into()),
            (Word::WrittenOffset, offset as u64),
            (
                Word::WrittenSpace,
                self.outline.object(object).map_or(0, |it| self.outline.written_space(it)),
            ),
            (Word::EntriesAt, ends[0]),
            (Word::ItemsAt, ends[1]),
            (Word::ValuesAt, ends[2]),
        ] {
            header[word as usize] = value;
        }
        Ok((header, ends))
    }

    fn run_once(
        &mut self,
        build: &Build,
        request: &Request,
        timeout: Option<Duration>,
    ) -> Result<Log> {
        let (header, [entries_at, items_at, values_at, end]) = self.lay_out(request)?;
        let (count, session) = (self.grid.count, &mut self.session);
        let buffer = session.buffer(end);
        let buffer = buffer
            .map_err(|it| anyhow!("the device has no room for {}: {it}", units::bytes(end)))?;
        let mut run = || {
            session.write(buffer, 0, header.iter().flat_map(|it| it.to_le_bytes()).collect())?;
            session.set_timeout(timeout);
            let ran =
                session.run(build.kernel, &Run { extra: &[buffer.argument()], ..Run::default() });
            session.set_timeout(None);
            ran?;
            let header = session.read(buffer, 0..Word::ALL.len() as u64 * 8)?;
            let word = |word: Word| model::number(&header[word as usize * 8..][..8]).unwrap_or(0);
            let kept =
                word(Word::Count).min(request.entries.end).saturating_sub(request.entries.start);
            let entries =
                session.read(buffer, entries_at..entries_at + kept * ENTRY_BYTES as u64)?;
            Ok(Log {
                entries: entries.as_chunks().0.iter().map(Entry::read).collect(),
                has_more: word(Word::Count) > request.entries.end,
                hash: word(Word::Hash),
                was_cut: word(Word::WasCut) != 0,
                items: session.read(
                    buffer,
                    items_at..items_at + (count * request.bits_per_item).div_ceil(8),
                )?,
                values: session
                    .read(buffer, values_at..values_at + count * request.bytes_per_value)?,
            })
        };
        let log = run();
        self.session.free(buffer).and(log)
    }

    /// A launch that ended in the recording will end here too, unless the user has edited it.
    fn may_be_endless(&self) -> bool {
        self.slice().lack(Side::After).is_some() || !self.slice().script.edits.is_empty()
    }

    /// The first run that fails gets the restraint that its failure calls for, and so do all later ones.
    pub(super) fn run(&mut self, build: &mut Build, request: &Request) -> Result<Log> {
        loop {
            if build.restraints != self.restraints {
                let again = self.build(build.plan.clone())?;
                self.session.release(std::mem::replace(build, again).kernel)?;
            }
            let is_first = !self.has_run;
            let may_limit =
                is_first && self.restraints.loop_limit.is_none() && self.may_be_endless();
            let began = Instant::now();
            let error = match self.run_once(build, request, may_limit.then_some(PATIENCE)) {
                Ok(log) => {
                    self.has_run = true;
                    self.take_faults(is_first);
                    if let Some(limit) =
                        self.restraints.loop_limit.filter(|_| log.was_cut && is_first)
                    {
                        let (patience, limit) = (PATIENCE.as_secs(), units::count(limit));
                        self.note(format!("the kernel did not end within {patience} seconds, so each loop is cut off after {limit} turns"));
                    }
                    return is_first
                        .then(|| self.session.runner()?.silence())
                        .transpose()
                        .map(|_| log);
                }
                Err(error) => error,
            };
            let Some(stopped) = error.downcast_ref::<Stopped>() else { return Err(error) };
            if stopped.cause.contains(INTERRUPTED) {
                return Err(anyhow!("interrupted"));
            } else if may_limit && began.elapsed() >= PATIENCE {
                self.restraints.loop_limit =
                    Some((TURNS / self.grid.count).clamp(TURNS_OF_EACH[0], TURNS_OF_EACH[1]));
            } else {
                // After a run that has ended, a failure is due to the user's expression.
                let is_own = is_first || matches!(build.plan, Plan::Record { .. });
                let (has_launched, cause) =
                    (stopped.has_launched(self.slice()), stopped.explain(self.slice()));
                if !(is_own && has_launched && self.start_checks("the kernel crashes")?) {
                    let hint = if is_own || !has_launched {
                        ""
                    } else {
                        "; the expression may read out of bounds"
                    };
                    return Err(anyhow!("on {}, {cause}{hint}", self.device_name()));
                }
            }
        }
    }
}
