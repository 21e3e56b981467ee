//! The clock that stamps records.

use crate::cpu;
use crate::format::Ticks;
use crate::format::metadata::Anchor;

/// A source of ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor's counter.
    Counter(cpu::Counter),
    /// `CLOCK_MONOTONIC`.
    Monotonic,
}

impl Clock {
    /// The counter if the kernel keeps its own time with it, for then it runs at one rate
    /// and agrees between cores.
    pub fn best() -> Self {
        match std::fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource") {
            Ok(name) if name.trim_ascii() == cpu::CLOCK_SOURCE.as_bytes() => {
                Self::Counter(cpu::Counter::find())
            }
            _ => Self::Monotonic,
        }
    }

    /// The time now.
    #[inline(always)]
    pub fn now(self) -> Ticks {
        Ticks(match self {
            Self::Counter(counter) => counter.read(),
            Self::Monotonic => nanoseconds(libc::CLOCK_MONOTONIC),
        })
    }

    /// The same, but at least a tick after `last`, unless the clock has been set back.
    #[inline(always)]
    pub fn now_after(self, last: Ticks) -> Ticks {
        /// More than the records that a thread can write in one step of the coarsest clock.
        const MAX_LEAD: u64 = 1 << 20;
        let now = self.now();
        if last.0.wrapping_sub(now.0) < MAX_LEAD { Ticks(last.0.wrapping_add(1)) } else { now }
    }

    /// Reads all three clocks. Of a few tries it keeps the quickest, which nothing interrupted.
    pub fn anchor(self) -> Anchor {
        let attempt = |_| {
            let before = self.now().0;
            let monotonic = nanoseconds(libc::CLOCK_MONOTONIC);
            let width = self.now().0.wrapping_sub(before);
            let wall = nanoseconds(libc::CLOCK_REALTIME);
            (width, Anchor { ticks: Ticks(before.wrapping_add(width / 2)), monotonic, wall })
        };
        (0..4).map(attempt).min_by_key(|(width, _)| *width).unwrap_or_default().1
    }
}

#[inline(never)]
fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    (time.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec as u64)
}
