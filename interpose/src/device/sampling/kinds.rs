//! Sorts commands into kinds that probably take equally long, and says which of them deserve an
//! event outside the timed stretches.

use super::sum::Sum;
use crate::memory;
use crate::sync::HandleMap;
use collector::api::{Function, Region, Role};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The first commands of each kind, up to this number, are always timed.
const FIRST: u64 = 16;

/// A command is rare if at least this number of commands came since the last of its kind.
const RARE: u64 = 1000;

/// The approximate number of recent durations in a kind's moving mean and variance.
const RECENT: u64 = 64;

/// The Nth command of a kind is timed with a probability of `DRAWS / N`, so no kind's mean grows stale.
const DRAWS: u64 = 3;

/// Where durations vary by more than half their mean, the draws are this times the square of that
/// ratio. Then the standard error of their total is about 4%.
const DRAWS_FOR_VARIANCE: f64 = 300.0;

/// Spreads consecutive numbers over all values, with no period.
#[inline]
pub fn scatter(number: u64) -> u64 {
    let product = u128::from(number ^ 0xA076_1D64_78BD_642F) * 0x9E37_79B9_7F4A_7C15;
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(0xE703_7ED1_A0B4_28DB)
}

/// Where a function has the amount of its work.
#[derive(Clone, Copy)]
pub enum Size {
    Unknown,
    Bytes(usize),
    /// An array of up to three sides, whose length is in another parameter unless it is three.
    Sides(usize, Option<usize>),
}

impl Size {
    pub const fn of(function: &Function) -> Self {
        let mut position = 0;
        while position < function.params.len() {
            let kind = function.params[position].kind;
            match (kind.role, kind.region, kind.encoding.count()) {
                (Role::GlobalSize | Role::GroupCount, _, Some(dimensions)) => {
                    return Self::Sides(position, Some(dimensions.0));
                }
                (_, Region::Range { size, .. }, _) => {
                    return Self::Bytes(size.0);
                }
                (_, Region::Rect { region, .. } | Region::Pixels { region, .. }, _) => {
                    return Self::Sides(region.0, None);
                }
                _ => position += 1,
            }
        }
        Self::Unknown
    }

    /// The base-2 logarithm of the command's size, rounded down. The call's entry has just checked
    /// the sides.
    #[inline]
    pub fn magnitude(self, args: &[usize]) -> u32 {
        let size = match self {
            Self::Unknown => 1,
            Self::Bytes(size) => args[size] as u64,
            Self::Sides(sides, count) => {
                let count = count.map_or(3, |count| (args[count] as u32).min(3) as usize);
                let side = |index: usize| memory::written(args[sides].wrapping_add(8 * index), 8);
                (0..count).map_while(side).fold(1, u64::saturating_mul)
            }
        };
        size.max(1).ilog2()
    }
}

/// Why a command deserves an event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    New,
    /// The device has yet to finish the new ones, so it may be long.
    Unread,
    Long,
    Rare,
    Drawn,
}

/// The commands that one function enqueues from one place, with one kernel and a similar size.
#[derive(Default)]
pub struct CommandKind {
    launches: Sum,
    /// The ordinal of its latest among all commands.
    latest: AtomicU64,
    samples: Sum,
    /// In nanoseconds.
    mean: AtomicU64,
    /// The bits of an `f64`.
    variance: AtomicU64,
    /// Beyond [`DRAWS`].
    more_draws: AtomicU64,
}

impl CommandKind {
    #[inline]
    pub fn mean(&self) -> u64 {
        self.mean.load(Relaxed)
    }

    /// Counts the command with this ordinal. It is long if its kind's mean is at least `long`.
    #[inline]
    pub(super) fn count_launch(&self, ordinal: u64, long: u64) -> Option<Reason> {
        let (launch, distance) =
            (self.launches.add(1), ordinal.saturating_sub(self.latest.load(Relaxed)));
        self.latest.store(ordinal, Relaxed);
        // The ordinal differs for kinds that are launched equally often.
        let draw = || ((u128::from(scatter(ordinal)) * u128::from(launch)) >> 64) as u64;
        match () {
            () if launch < FIRST => Some(Reason::New),
            () if self.samples.get() < 2 => Some(Reason::Unread),
            () if self.mean() >= long => Some(Reason::Long),
            () if distance >= RARE => Some(Reason::Rare),
            () => (draw() < DRAWS + self.more_draws.load(Relaxed)).then_some(Reason::Drawn),
        }
    }

    /// Takes a duration in nanoseconds, which is zero if the driver gave none.
    #[inline]
    pub fn add(&self, duration: u64) {
        // A first launch is often slow, so the second replaces it.
        let weight = 1.0 / self.samples.add(1).clamp(1, RECENT) as f64;
        let deviation = duration as f64 - self.mean() as f64;
        let mean = self.mean() as f64 + weight * deviation;
        let before = f64::from_bits(self.variance.load(Relaxed));
        let variance = (1.0 - weight) * (before + weight * deviation * deviation);
        self.mean.store(mean.round() as u64, Relaxed);
        self.variance.store(variance.to_bits(), Relaxed);
        let relative = variance / (mean * mean).max(1.0);
        let draws = if relative > 0.25 { relative * DRAWS_FOR_VARIANCE } else { 0.0 };
        self.more_draws.store((draws as u32).into(), Relaxed);
    }
}

#[derive(Default)]
pub struct Kinds {
    /// By a kernel's handle. Some applications make a new object for each launch.
    identities: HandleMap<AtomicUsize>,
    kinds: HandleMap<CommandKind>,
}

impl Kinds {
    /// `identity` is the same for all kernels of one name and one program.
    pub fn introduce(&self, kernel: usize, identity: usize) {
        self.identities.entry(kernel).store(identity, Relaxed);
    }

    /// `caller` is the call's return address.
    #[inline]
    pub fn of(
        &self,
        (function, caller): (usize, usize),
        kernel: Option<usize>,
        magnitude: u32,
    ) -> &CommandKind {
        let identity = kernel.and_then(|kernel| Some(self.identities.get(kernel)?.load(Relaxed)));
        let place = scatter((caller ^ function << 48 ^ (magnitude as usize) << 58) as u64);
        let key = place as usize ^ identity.unwrap_or(0);
        self.kinds.get(key).unwrap_or_else(|| self.kinds.entry(key))
    }
}
