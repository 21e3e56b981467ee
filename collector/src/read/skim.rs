//! Finds the calls of chosen functions in a run and takes only their times, so that the run's reader
//! can pass over them. Runs can be skimmed in any order, on any thread.

use super::call::{Call, take_block};
use super::stream::{Run, Stretch};
use crate::format::annotation::Annotation;
use crate::format::record::{PRESENT, Tag};
use crate::format::signature::{Layout, Signature};
use crate::format::{Ticks, wire};
use std::ops::Range;
use std::sync::Arc;

/// A call that succeeded and had no null input, without its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skimmed {
    /// The function's position in the process's table.
    pub function: usize,
    /// When it began.
    pub start: Ticks,
    /// When it returned.
    pub end: Ticks,
}

/// When each call of a stretch began, in order.
pub struct Starts {
    pub(super) all: Arc<[Ticks]>,
    pub(super) calls: Range<usize>,
}

impl Starts {
    /// The times that have not been skipped.
    #[inline]
    pub fn get(&self) -> &[Ticks] {
        &self.all[self.calls.clone()]
    }

    /// Drops the first `count`.
    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.calls.start += count;
    }
}

/// What it takes to pass over one function's records.
#[derive(Clone, Copy)]
struct Shape {
    /// A bit for each parameter, set if it is a block, below a final bit that is set.
    blocks: u32,
    outputs: u32,
}

impl Shape {
    /// None for a function that cannot be skimmed.
    fn of(signature: &Signature) -> Option<Self> {
        let mut shape = Self { blocks: 1, outputs: 0 };
        for param in signature.params.iter().rev() {
            let is_block = matches!(param.layout, Layout::Item | Layout::Array);
            shape.blocks = shape.blocks.checked_mul(2)? | u32::from(is_block);
            shape.outputs += u32::from(matches!(param.layout, Layout::OutItem | Layout::OutArray));
        }
        let has_list = signature.params.iter().any(|param| param.layout == Layout::List);
        (signature.has_status && signature.result.is_none() && !has_list).then_some(shape)
    }
}

/// The functions of one table whose calls are skimmed. The default has none.
#[derive(Clone, Default)]
pub struct Skim(Arc<[Option<Shape>]>);

impl Skim {
    /// For the functions that `is_wanted` picks.
    pub fn of(table: &[Signature], is_wanted: impl Fn(&Signature) -> bool) -> Self {
        let shape = |it: &Signature| Shape::of(it).filter(|_| is_wanted(it));
        Self(table.iter().map(shape).collect())
    }

    /// Shows `each` the calls of `run` that it covers, and marks them for the reader. The first and
    /// the last call of a run are never among them, nor is one that has a stack or follows a call
    /// which did not return.
    #[inline]
    pub fn mark(&self, run: &mut Run, table: &[Signature], mut each: impl FnMut(Skimmed)) {
        let (mut input, mut last) = (&run.records[..], run.base);
        let offset = |rest: &[u8]| run.records.len() - rest.len();
        let (mut starts, mut latest, mut scratch) = (Vec::new(), run.base, Call::default());
        let (mut has_entry, mut is_between_calls) = (false, false);
        loop {
            let (from, first) = (offset(input), starts.len());
            while is_between_calls && let Some((call, rest)) = self.take(input, last) {
                // A thread that moves between cores may read the counter a few ticks backwards.
                latest = latest.max(call.start);
                starts.push(latest);
                each(Skimmed { start: latest, ..call });
                (input, last) = (rest, call.end);
            }
            if starts.len() > first {
                let (bytes, calls) = (from..offset(input), first..starts.len());
                run.stretches.push(Stretch { bytes, calls, end: last });
            }
            let mut pass_record = || {
                let tag = Tag::of(wire::take_uint(&mut input)?);
                match tag {
                    Tag::Entry(function) => {
                        (has_entry, is_between_calls) = (true, false);
                        scratch.take_entry(table.get(function)?, &mut input)?;
                    }
                    Tag::Exit(function) => {
                        is_between_calls = has_entry;
                        scratch.take_lone_exit(table.get(function)?, &mut input)?;
                    }
                    Tag::Annotation => {
                        is_between_calls &= !Annotation::is_stack(wire::take_uint(&mut input)?);
                        let length = wire::take_uint(&mut input)?;
                        wire::take_bytes(&mut input, length)?;
                    }
                }
                last = Ticks(last.0.wrapping_add(wire::take_uint(&mut input)?));
                latest = if let Tag::Entry(_) = tag { latest.max(last) } else { latest };
                Some(())
            };
            if pass_record().is_none() {
                break;
            }
        }
        run.skimmed = starts.into();
    }

    /// The call at the start of `input`, and the records after it. `last` is the time before it.
    #[inline(always)]
    fn take<'a>(&self, mut input: &'a [u8], last: Ticks) -> Option<(Skimmed, &'a [u8])> {
        let Tag::Entry(function) = Tag::of(wire::take_uint(&mut input)?) else { return None };
        let Shape { mut blocks, outputs } = (*self.0.get(function)?)?;
        let _caller = wire::take_uint(&mut input)?;
        while blocks > 1 {
            let first = wire::take_uint(&mut input)?;
            if blocks & 1 == 1 {
                wire::take_bytes(&mut input, first.checked_sub(PRESENT)?)?;
            }
            blocks >>= 1;
        }
        let start = Ticks(last.0.wrapping_add(wire::take_uint(&mut input)?));
        let (tag, status) = (wire::take_uint(&mut input)?, wire::take_uint(&mut input)?);
        if tag != Tag::Exit(function).number() || status != 0 {
            return None;
        }
        for _ in 0..outputs {
            take_block(&mut input)?;
        }
        let end = Ticks(start.0.wrapping_add(wire::take_uint(&mut input)?));
        Annotation::rules_out_digest(input).then_some((Skimmed { function, start, end }, input))
    }
}
