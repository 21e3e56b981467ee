//! Keeps the calls and commands that the page shows with their arguments. Each is reference-counted.
//!
//! Whether a command is worth showing is known only once its times are. Until then its call is kept as a
//! binary copy, which costs far less than its text.

use super::slice::Slice;
use model::graph::Edge;
use model::{Call, CallBuffer, CallSites, Command, ProcessState};
use rustc_hash::FxHashMap;

/// The most enqueue calls that are kept until their commands end. The tracer holds fewer events.
const MAX_ENQUEUED: usize = 40_000;

#[derive(Default)]
struct SliceDetails {
    holders: u32,
    call: Option<Box<Slice>>,
    command: Option<Box<Slice>>,
}

/// A call with all that its slice needs.
#[derive(Default)]
struct CallCopy {
    track: usize,
    buffer: CallBuffer,
    waits: bool,
    edges: Vec<Edge>,
}

/// By the ids of the calls.
#[derive(Default)]
pub struct RetainedSlices {
    all: FxHashMap<u64, SliceDetails>,
    /// The id that was held last.
    latest: u64,
    enqueued: FxHashMap<u64, CallCopy>,
    /// Spare copies, whose memory can be reused.
    unused: Vec<CallCopy>,
    sites: CallSites,
}

impl RetainedSlices {
    /// Adds a reference. `id` must be that of the current call or command.
    pub fn hold(&mut self, id: u64) {
        self.all.entry(id).or_default().holders += 1;
        self.latest = id;
    }

    pub fn release(&mut self, id: u64) {
        let Some(details) = self.all.get_mut(&id) else { return };
        details.holders -= 1;
        if details.holders == 0 {
            self.all.remove(&id);
        }
    }

    /// Stores the call if it is held. Call this after everything that may hold it.
    #[inline]
    pub fn add_call(&mut self, track: usize, call: &Call, state: &ProcessState) {
        let is_held = self.latest == call.id;
        if is_held {
            let slice = Slice::call(track, call, state.edges(call).collect());
            self.all.entry(call.id).or_default().call = Some(slice.into());
        }
        // Copy it even if it is held, since it may be released before its command is chosen.
        let has_command = call.is_enqueue() && !call.failed() && call.outcome.end().is_some();
        if has_command && self.enqueued.len() < MAX_ENQUEUED {
            let mut copy = self.unused.pop().unwrap_or_default();
            (copy.track, copy.waits) = (track, call.waits());
            copy.buffer.clear();
            copy.buffer.push(call, &mut self.sites);
            copy.edges.clear();
            copy.edges.extend(state.edges(call));
            self.enqueued.insert(call.id, copy);
        }
    }

    /// `track` is none for a command outside the window.
    pub fn add_command(&mut self, track: Option<usize>, command: &Command) {
        let copy = self.enqueued.remove(&command.call);
        if let (Some(track), Some(details)) = (track, self.all.get_mut(&command.call)) {
            details.command = Some(Slice::command(track, command).into());
            if let (None, Some(it)) = (&details.call, &copy) {
                let slice = Slice::copied(it.track, &it.buffer.get(0), it.waits, it.edges.clone());
                details.call = Some(slice.into());
            }
        }
        self.unused.extend(copy);
    }

    pub fn has_call(&self, id: u64) -> bool {
        self.all.get(&id).is_some_and(|it| it.call.is_some())
    }

    pub fn has_command(&self, id: u64) -> bool {
        self.all.get(&id).is_some_and(|it| it.command.is_some())
    }

    pub fn calls(&self) -> impl Iterator<Item = &Slice> {
        self.all.values().filter_map(|it| it.call.as_deref())
    }

    /// In the order of their calls.
    pub fn into_slices(self) -> impl Iterator<Item = Box<Slice>> {
        let mut all = Vec::from_iter(self.all);
        all.sort_unstable_by_key(|(id, _)| *id);
        all.into_iter().flat_map(|(_, it)| it.call.into_iter().chain(it.command))
    }
}
