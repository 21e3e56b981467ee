//! Passes over the calls of chosen functions, and takes only their times.

use super::call::take_block;
use crate::format::annotation::Annotation;
use crate::format::record::{PRESENT, Tag};
use crate::format::signature::{Layout, Signature};
use crate::format::{Ticks, wire};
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

    /// The call at the start of `input`, and the records after it. `last` is the time before it.
    #[inline(always)]
    pub(super) fn take<'a>(&self, mut input: &'a [u8], last: Ticks) -> Option<(Skimmed, &'a [u8])> {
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
