//! Chooses the commands that are timed, where timing them all would slow the application down.
//!
//! The commands are cut into stretches, each from one of the application's waits to a later one. A
//! stretch is timed whole or not at all, and [`pacing`] decides which. In an untimed stretch, [`kinds`]
//! picks single commands.

mod cost;
mod kinds;
mod pacing;
mod sum;

pub use kinds::{CommandKind, Size};

use crate::session::Session;
use collector::format::Ticks;
use collector::format::metadata::{Anchor, DeviceTiming, Metadata};
use collector::record::Clock;
use cost::Stretch;
use kinds::{Kinds, Reason};
use pacing::Pacing;
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use sum::Sum;

/// A stretch ends at the first wait after this many commands, and at the most without a wait.
const LEAST_STRETCH: u64 = 32;
const LONGEST_STRETCH: u64 = 1024;

/// The longest stretch after one that no wait ended. Such an application probably has no steps to
/// keep whole.
const STRETCH_WITHOUT_STEPS: u64 = 128;

/// The most that the allowance for single commands can grow to. Rare commands may overdraw it by as
/// much.
const MOST_SPARE: i64 = 256;

/// What the current stretch has had so far.
#[derive(Default)]
struct StretchTotals {
    commands: Sum,
    timed: Sum,
    /// The nanoseconds for which its commands are expected to run.
    device_time: Sum,
    /// The enqueue calls that did not block and were treated as the stretch is, and their ticks.
    enqueues: Sum,
    enqueue_ticks: Sum,
    /// The commands whose times were read, and the ticks of all polls.
    polled: Sum,
    poll_ticks: Sum,
}

/// What only the end of a stretch changes.
struct PacingState {
    pacing: Pacing,
    stretches: u64,
    stretch_start: Option<Ticks>,
    origin: Anchor,
    nanoseconds_per_tick: f64,
    /// The part of a single command that was left over.
    spare_fraction: f64,
}

/// Whether one command is timed.
#[derive(Clone, Copy)]
pub struct TimingDecision {
    pub is_timed: bool,
    /// It is timed because no duration of its kind is known yet, so a poll is worth its cost.
    pub awaits_durations: bool,
}

pub struct Sampler {
    totals: StretchTotals,
    /// The commands of all earlier stretches.
    earlier: Sum,
    is_stretch_timed: AtomicBool,
    /// The application has waited since its last command.
    has_waited: AtomicBool,
    longest_stretch: AtomicU64,
    has_left_out: AtomicBool,
    /// It samples whatever timing costs, and on CPUs too.
    pub is_forced: bool,
    /// A command of this many nanoseconds is worth its event.
    long: AtomicU64,
    /// How many single commands may be timed now.
    spare: AtomicI64,
    pub kinds: Kinds,
    history: Mutex<PacingState>,
}

impl Sampler {
    pub fn new(is_forced: bool, clock: Clock) -> Self {
        let history = PacingState {
            pacing: Pacing::new(is_forced),
            stretches: 0,
            stretch_start: None,
            origin: clock.anchor(),
            nanoseconds_per_tick: 1.0,
            spare_fraction: 0.0,
        };
        Self {
            totals: StretchTotals::default(),
            earlier: Sum::default(),
            is_stretch_timed: AtomicBool::new(!is_forced),
            has_waited: AtomicBool::new(false),
            longest_stretch: AtomicU64::new(LONGEST_STRETCH),
            has_left_out: AtomicBool::new(false),
            is_forced,
            long: AtomicU64::new(history.pacing.long_command()),
            spare: AtomicI64::new(if is_forced { MOST_SPARE / 16 } else { 0 }),
            kinds: Kinds::default(),
            history: Mutex::new(history),
        }
    }

    /// For a command whose call began at `entry`.
    #[inline]
    pub fn choose(&self, session: &Session, kind: &CommandKind, entry: Ticks) -> TimingDecision {
        let (in_stretch, has_waited) = (self.totals.commands.get(), self.has_waited.load(Relaxed));
        if has_waited {
            self.has_waited.store(false, Relaxed);
        }
        let most = if has_waited { LEAST_STRETCH } else { self.longest_stretch.load(Relaxed) };
        if in_stretch == 0 || in_stretch >= most {
            let has_steps = has_waited || in_stretch == 0;
            let longest = if has_steps { LONGEST_STRETCH } else { STRETCH_WITHOUT_STEPS };
            self.longest_stretch.store(longest, Relaxed);
            self.begin_stretch(session, entry);
        }
        let ordinal = self.earlier.get() + self.totals.commands.add(1);
        self.totals.device_time.add(kind.mean());
        let reason = kind.count_launch(ordinal, self.long.load(Relaxed));
        let is_stretch_timed = self.is_stretch_timed.load(Relaxed);
        let is_timed = is_stretch_timed
            || match reason {
                None => false,
                Some(Reason::New | Reason::Long) => true,
                Some(Reason::Unread) => !self.is_forced,
                Some(Reason::Rare) => self.spend_above(-MOST_SPARE),
                Some(Reason::Drawn) => self.spend_above(0),
            };
        if is_timed {
            self.totals.timed.add(1);
        } else if !self.has_left_out.load(Relaxed) {
            self.announce(session);
        }
        let awaits_durations = is_timed && !is_stretch_timed && reason == Some(Reason::Unread);
        TimingDecision { is_timed, awaits_durations }
    }

    fn spend_above(&self, floor: i64) -> bool {
        let spend = |spare: i64| (spare > floor).then_some(spare - 1);
        self.spare.fetch_update(Relaxed, Relaxed, spend).is_ok()
    }

    /// Until this is recorded, the trace is the same as one with every command timed.
    #[cold]
    fn announce(&self, session: &Session) {
        self.has_left_out.store(true, Relaxed);
        session.write_metadata(vec![Metadata::DeviceTiming(DeviceTiming { sampled: true })]);
    }

    /// Counts the duration of an enqueue call that does not block.
    #[inline]
    pub fn count_enqueue(&self, choice: TimingDecision, ticks: u64) {
        if choice.is_timed == self.is_stretch_timed.load(Relaxed) {
            self.totals.enqueues.add(1);
            self.totals.enqueue_ticks.add(ticks);
        }
    }

    pub fn count_poll(&self, commands: u64, ticks: u64) {
        self.totals.polled.add(commands);
        self.totals.poll_ticks.add(ticks);
    }

    #[inline]
    pub fn count_wait(&self) {
        self.has_waited.store(true, Relaxed);
    }

    /// Ends the current stretch, unless another thread is doing so.
    #[inline(never)]
    fn begin_stretch(&self, session: &Session, now: Ticks) -> Option<()> {
        let (mut history, totals) = (self.history.try_lock()?, &self.totals);
        let start = history.stretch_start.replace(now).filter(|_| totals.commands.get() > 0)?;
        history.stretches += 1;
        if history.stretches.is_power_of_two() {
            let (from, to) = (history.origin, session.recorder.clock.anchor());
            let ticks = to.ticks.0.saturating_sub(from.ticks.0).max(1);
            let nanoseconds = to.monotonic.saturating_sub(from.monotonic).max(1);
            history.nanoseconds_per_tick = nanoseconds as f64 / ticks as f64;
        }
        let rate = history.nanoseconds_per_tick;
        let (enqueues, enqueue_time) = (totals.enqueues.take(), totals.enqueue_ticks.take() * rate);
        let stretch = Stretch {
            is_timed: self.is_stretch_timed.load(Relaxed),
            commands: totals.commands.take().max(1.0),
            timed: totals.timed.take(),
            elapsed: now.0.saturating_sub(start.0) as f64 * rate,
            device_time: totals.device_time.take(),
            mean_enqueue: (enqueues > 0.0).then(|| enqueue_time / enqueues),
            polled: totals.polled.take(),
            polling: totals.poll_ticks.take() * rate,
        };
        self.earlier.add(stretch.commands as u64);
        let plan = history.pacing.after(&stretch);
        self.is_stretch_timed.store(plan.is_timed, Relaxed);
        self.long.store(history.pacing.long_command(), Relaxed);
        let singles = plan.singles + history.spare_fraction;
        history.spare_fraction = singles.fract();
        let spare = self.spare.load(Relaxed).saturating_add(singles as i64);
        self.spare.store(spare.min(MOST_SPARE), Relaxed);
        if let Some(cost) = history.pacing.cost.take_update() {
            session.recorder.send_metadata(Metadata::TimingCost(cost));
        }
        Some(())
    }
}
