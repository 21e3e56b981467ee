//! Describes changes to a run, as effects on the tasks of its schedule.

use rustc_hash::FxHashMap;

/// How a scenario changes the tasks of one source.
#[derive(Clone, Copy)]
pub struct Effect {
    /// Multiplies their durations.
    pub factor: f64,
    /// A wait returns at once.
    pub is_unblocked: bool,
    /// The calls or commands are removed or merged. That also saves a command's latency, and the short
    /// calls that accompany a call.
    pub is_gone: bool,
    /// The host's work before a call is moved in front of the preceding waits.
    pub overlaps: bool,
}

impl Default for Effect {
    fn default() -> Self {
        Self { factor: 1.0, is_unblocked: false, is_gone: false, overlaps: false }
    }
}

/// A set of changes to simulate. The default changes nothing.
#[derive(Clone)]
pub struct Scenario {
    pub effects: FxHashMap<u32, Effect>,
    /// Factors for the duration of host code: one for all of it, and further ones for single host intervals.
    pub host: f64,
    pub intervals: FxHashMap<u32, f64>,
}

impl Default for Scenario {
    fn default() -> Self {
        Self { effects: FxHashMap::default(), host: 1.0, intervals: FxHashMap::default() }
    }
}

impl Scenario {
    pub fn effect(&mut self, source: u32) -> &mut Effect {
        self.effects.entry(source).or_default()
    }
}
