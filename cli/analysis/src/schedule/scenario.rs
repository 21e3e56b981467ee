//! Changes to a run, in the terms of its schedule.

use rustc_hash::FxHashMap;

/// What becomes of one source's tasks.
#[derive(Clone, Copy)]
pub struct Effect {
    /// Multiplies their durations.
    pub factor: f64,
    /// A wait returns at once.
    pub is_unblocked: bool,
    /// They are no calls and commands of their own any more. That saves a command's latency, and
    /// the short calls that go with a call.
    pub is_gone: bool,
    /// The host's work before a call is moved in front of the waits before that.
    pub overlaps: bool,
}

impl Default for Effect {
    fn default() -> Self {
        Self { factor: 1.0, is_unblocked: false, is_gone: false, overlaps: false }
    }
}

/// By default nothing changes.
#[derive(Clone)]
pub struct Scenario {
    pub effects: FxHashMap<u32, Effect>,
    /// Factors for the host's own code: for all of it, and besides for single legs.
    pub host: f64,
    pub legs: FxHashMap<u32, f64>,
}

impl Default for Scenario {
    fn default() -> Self {
        Self { effects: FxHashMap::default(), host: 1.0, legs: FxHashMap::default() }
    }
}

impl Scenario {
    pub fn effect(&mut self, source: u32) -> &mut Effect {
        self.effects.entry(source).or_default()
    }
}
