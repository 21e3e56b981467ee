//! One traced process: its recording, its clock and its call sites.

use crate::Time;
use crate::clocks::host::HostClock;
use crate::symbols::Sites;
use collector::read::Recording;

/// A process that made OpenCL calls.
pub struct Process {
    /// Its position in [`Trace::processes`]. Unlike the pid it is unique.
    pub index: usize,
    pub pid: u32,
    /// When it began to record.
    pub start: Time,
    /// The same moment, in nanoseconds since 1970.
    pub start_unix: u64,
    pub recording: Recording,
    pub(crate) clock: HostClock,
    pub(crate) sites: Sites,
}

impl Process {
    /// Whether calls were left out on purpose.
    pub fn is_partial(&self) -> bool {
        !self.recording.omissions.is_empty()
    }

    /// The nanoseconds from `moment` until now, by the wall clock.
    pub fn age_of(&self, moment: Time) -> u64 {
        let now = std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64);
        now.saturating_sub(self.start_unix.saturating_add(moment.since(self.start)))
    }
}
