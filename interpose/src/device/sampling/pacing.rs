//! Decides which stretches are timed. All times are in nanoseconds.

use super::cost::{Cost, Stretch};
use super::kinds::scatter;

/// Everything is timed while that slows the application by no more than this.
const CHEAP: f64 = 0.03;

/// Otherwise timed stretches get this share of the time, and single commands at most that.
const FOR_STRETCHES: f64 = 0.015;
const FOR_SINGLES: f64 = 0.01;

/// A command that runs for this long is timed whatever the cost seems to be.
const SURELY_LONG: f64 = 5e5;

/// Timing may take this long whatever the share, so a short run or a burst is timed whole.
const ALLOWANCE: f64 = 5e6;

/// The number of commands that are timed before any is left out.
const FIRST_COMMANDS: f64 = 1000.0;

/// The measurement of the cost begins with at most this number of untimed stretches, each between
/// two timed ones.
const FIRST_PROBES: u32 = 3;

/// While timing seems cheap, it is measured again whenever the commands have grown by this factor.
const PROBE_GROWTH: f64 = 4.0;

/// What the next stretch gets.
pub struct Plan {
    pub is_timed: bool,
    /// How many more single commands may be timed.
    pub singles: f64,
}

pub struct Pacing {
    pub cost: Cost,
    is_forced: bool,
    commands: f64,
    /// The time that timing may still take.
    credit: f64,
    /// The credit at which a stretch is timed again. It varies, so that the timed stretches do not fall
    /// on the same part of a period of the application's.
    threshold: f64,
    probes: u32,
    /// The commands at the end of the latest untimed stretch.
    last_untimed: f64,
}

impl Pacing {
    pub fn new(is_forced: bool) -> Self {
        Self {
            cost: Cost::default(),
            is_forced,
            commands: 0.0,
            credit: if is_forced { 0.0 } else { ALLOWANCE },
            threshold: 0.0,
            probes: 0,
            last_untimed: 0.0,
        }
    }

    /// The duration from which a command is cheap to time.
    pub fn long_command(&self) -> u64 {
        let measured = Some(self.cost.of_command() / CHEAP).filter(|_| !self.is_forced);
        measured.map_or(SURELY_LONG, |it| it.min(SURELY_LONG)) as u64
    }

    pub fn after(&mut self, stretch: &Stretch) -> Plan {
        self.cost.add(stretch);
        let is_first = self.commands == 0.0;
        self.commands += stretch.commands;
        if !stretch.is_timed {
            self.last_untimed = self.commands;
        }
        // If the host runs ahead of its device, the device's time is what the stretch takes.
        let span = stretch.elapsed.max(stretch.device_time);
        let cost = match self.is_forced {
            true => self.cost.of_command().max(span / stretch.commands),
            false => self.cost.of_command(),
        };
        let spent = if stretch.is_timed { cost * stretch.commands } else { 0.0 };
        // Until the cost is measured it is a bound, which may be more than the stretch took.
        let untraced = (span - spent).max(span / 4.0);
        let is_cheap_at = |cost: f64| cost * stretch.commands <= CHEAP * untraced;
        if stretch.is_timed || is_first {
            let fraction = scatter(self.commands as u64) as f64 / u64::MAX as f64;
            self.threshold = fraction * cost * stretch.commands;
        }
        let is_timed = if self.is_forced {
            self.credit += FOR_STRETCHES * span - spent;
            self.credit > self.threshold
        } else if is_cheap_at(cost) {
            self.credit = (self.credit.max(0.0) + FOR_STRETCHES * untraced).min(ALLOWANCE);
            !(self.cost.is_measured()
                && !is_cheap_at(self.cost.bound())
                && self.commands > PROBE_GROWTH * self.last_untimed)
        } else {
            self.ration(stretch.is_timed, FOR_STRETCHES * untraced - spent)
        };
        Plan { is_timed, singles: FOR_SINGLES * untraced / cost.max(1.0) }
    }

    /// Whether the next stretch is timed, after one that has changed the credit by `balance`.
    fn ration(&mut self, was_timed: bool, balance: f64) -> bool {
        self.credit = (self.credit + balance).min(ALLOWANCE.max(2.0 * self.threshold));
        let is_probing = !self.cost.is_measured() && self.probes < FIRST_PROBES;
        if is_probing {
            // A debt from the start would leave the next part of the run without a sample.
            self.credit = self.credit.max(0.0);
        }
        if self.commands < FIRST_COMMANDS {
            true
        } else if !was_timed {
            self.probes += u32::from(is_probing);
            is_probing || self.credit > self.threshold
        } else {
            self.credit > 0.0
        }
    }
}
