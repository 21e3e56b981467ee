//! Stores copies of calls, so that other threads can format them after the walk has moved on.

use crate::values::decode::Decoding;
use crate::values::value_buffer::{Stored, ValueBuffer};
use crate::{Call, Outcome, Process, Site, Time, ValueVisitor, Visit};
use collector::format::Ticks;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

/// The most sites that are cached. Recursion can produce any number of distinct stacks.
const MAX_SITES: usize = 1 << 14;

/// The numbers by which a row names its process.
#[derive(Clone, Copy)]
pub struct ProcessIds {
    pub pid: u32,
    pub index: usize,
    pub rank: Option<u32>,
}

impl From<&Process> for ProcessIds {
    fn from(process: &Process) -> Self {
        Self { pid: process.pid, index: process.index, rank: process.recording.rank }
    }
}

/// What all calls of one function from one place share. It is computed at the first such call.
pub struct CallSite {
    pub process: ProcessIds,
    pub function: String,
    pub return_address: u64,
    pub site: Site,
    params: Vec<(String, Decoding)>,
    stack: Vec<u64>,
    /// The period for which this site is valid. A library that is loaded outside it may reuse the addresses.
    valid: Range<Ticks>,
}

impl CallSite {
    #[cold]
    fn of(call: &Call) -> Arc<Self> {
        let loads = || call.process.recording.modules.iter().map(|module| module.seen);
        let since = loads().filter(|&seen| seen <= call.raw.start).max().unwrap_or(Ticks(0));
        let until = loads().filter(|&seen| seen > call.raw.start).min().unwrap_or(Ticks(u64::MAX));
        let params = call.signature.params.iter();
        Arc::new(Self {
            process: call.process.into(),
            function: call.function().into(),
            return_address: call.caller(),
            site: call.site(),
            params: params.map(|param| (param.name.clone(), Decoding::of(param.ty))).collect(),
            stack: call.raw.stack.clone(),
            valid: since..until,
        })
    }
}

/// A process, a function, a return address and the hash of a stack.
type SiteKey = (usize, usize, u64, u64);

/// The call sites of one walk, each with its position in the buffer that used it last.
#[derive(Default)]
pub struct CallSites(FxHashMap<SiteKey, (Arc<CallSite>, usize)>);

/// What differs from call to call, apart from the arguments.
pub struct CallHead {
    pub id: u64,
    pub tid: u32,
    pub start: Time,
    pub outcome: Outcome,
    pub status: Option<i32>,
    site: usize,
    /// The positions of its arguments in the value buffer. Its result follows them.
    args: Range<usize>,
    has_result: bool,
}

#[derive(Default)]
pub struct CallBuffer {
    heads: Vec<CallHead>,
    sites: Vec<Arc<CallSite>>,
    values: ValueBuffer,
}

impl CallBuffer {
    /// Copies a call, and returns its position.
    pub fn push(&mut self, call: &Call, CallSites(known): &mut CallSites) -> usize {
        if known.len() > MAX_SITES {
            known.clear();
        }
        let stack = &call.raw.stack;
        let hash = if stack.is_empty() { 0 } else { FxBuildHasher.hash_one(stack) };
        let key = (call.process.index, call.function_index(), call.caller(), hash);
        // `entry` is not inlined, so use it only for the first call from each site.
        let (site, position) = match known.get_mut(&key) {
            Some(found) => found,
            None => known.entry(key).or_insert((CallSite::of(call), 0)),
        };
        if !site.valid.contains(&call.raw.start) || !site.stack.iter().eq(stack) {
            *site = CallSite::of(call);
        }
        if !self.sites.get(*position).is_some_and(|it| Arc::ptr_eq(it, site)) {
            *position = self.sites.len();
            self.sites.push(site.clone());
        }
        let first = self.values.end();
        for (position, (_, decoding)) in site.params.iter().enumerate() {
            call.encoded(position, *decoding).visit(&mut self.values);
        }
        let args = first..self.values.end();
        let has_result = call.encoded_result().map(|it| it.visit(&mut self.values)).is_some();
        let (Call { id, tid, start, outcome, .. }, status) = (call, call.status());
        let (id, tid, start, outcome, site) = (*id, *tid, *start, *outcome, *position);
        self.heads.push(CallHead { id, tid, start, outcome, status, site, args, has_result });
        self.heads.len() - 1
    }

    #[inline]
    pub fn get(&self, position: usize) -> StoredCall<'_> {
        let head = &self.heads[position];
        StoredCall { head, site: &self.sites[head.site], values: &self.values }
    }

    /// The bytes that the arguments take.
    pub fn size(&self) -> usize {
        self.values.size()
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.sites.clear();
        self.values.clear();
    }
}

/// A call in a [`CallBuffer`]. As a value, it is its arguments.
pub struct StoredCall<'a> {
    pub head: &'a CallHead,
    pub site: &'a CallSite,
    values: &'a ValueBuffer,
}

impl<'a> StoredCall<'a> {
    #[inline]
    pub fn args(&self) -> impl Iterator<Item = (&'a str, Stored<'a>)> + use<'a> {
        let names = self.site.params.iter().map(|(name, _)| name.as_str());
        names.zip(self.values.values(self.head.args.clone()))
    }

    #[inline]
    pub fn result(&self) -> Option<Stored<'a>> {
        let position = self.head.args.end;
        self.values.values(position..position + usize::from(self.head.has_result)).next()
    }
}

impl<'a> Visit<'a> for StoredCall<'a> {
    #[inline]
    fn visit<V: ValueVisitor<'a>>(&self, visitor: &mut V) -> V::Output {
        visitor.arguments(self.args())
    }
}
