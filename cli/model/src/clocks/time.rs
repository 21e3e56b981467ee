//! The one time axis of all processes and devices.

/// A moment, in nanoseconds since the first process began to record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Time(pub u64);

impl Time {
    /// The nanoseconds from `earlier` to this.
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}
