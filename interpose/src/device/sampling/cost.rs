//! Measures what timing a command costs in this run, by comparing neighbouring stretches of which one
//! was timed and the other was not. All times are in nanoseconds.

use collector::format::metadata::TimingCost;

/// The number of recent comparisons that are kept.
const REMEMBERED: usize = 16;

/// With fewer comparisons than this, the cost is not known yet.
const ENOUGH: u64 = 4;

/// What an event is taken to cost while every enqueue has blocked, so that none gives a bound.
const UNKNOWN_EVENT: f64 = 30_000.0;

/// An untimed stretch is not compared if more than this share of its commands were timed singly.
const MOST_TIMED: f64 = 0.875;

/// What happened in one stretch.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub is_timed: bool,
    pub commands: f64,
    pub timed: f64,
    pub elapsed: f64,
    /// For how long its commands are expected to run.
    pub device_time: f64,
    /// Of the enqueue calls that did not block and were treated as the stretch was.
    pub mean_enqueue: Option<f64>,
    /// The commands whose times were read in it, which may be those of an earlier one, and how long
    /// that took.
    pub polled: f64,
    pub polling: f64,
}

impl Stretch {
    /// The time for each command, without the polls.
    fn pace(&self) -> f64 {
        (self.elapsed - self.polling) / self.commands
    }
}

/// The latest values of a noisy measurement.
#[derive(Default)]
struct Measurements {
    latest: [f64; REMEMBERED],
    count: u64,
    /// The lower quartile, the median and the upper quartile.
    quartiles: [f64; 3],
}

impl Measurements {
    fn add(&mut self, value: f64) {
        self.latest[self.count as usize % REMEMBERED] = value;
        self.count += 1;
        let (mut sorted, length) = (self.latest, REMEMBERED.min(self.count as usize));
        sorted[..length].sort_unstable_by(f64::total_cmp);
        let outer = (length - 1) / 4;
        self.quartiles = [outer, length / 2, length - 1 - outer].map(|rank| sorted[rank].max(0.0));
    }
}

#[derive(Default)]
pub struct Cost {
    previous: Option<Stretch>,
    /// The lowest mean of timed enqueue calls. The other means are too high where a full queue
    /// delays calls.
    least_enqueue: Option<f64>,
    /// For each command.
    polling: Measurements,
    /// What timing added to an enqueue call, and to the time from one command to the next.
    enqueue: Measurements,
    pace: Measurements,
    /// The number of comparisons when the cost was last recorded.
    reported: u64,
}

impl Cost {
    pub fn add(&mut self, stretch: &Stretch) {
        if stretch.polled > 0.0 && (stretch.is_timed || stretch.polled > stretch.timed) {
            self.polling.add(stretch.polling / stretch.polled);
        }
        if let Some(mean) = stretch.mean_enqueue.filter(|_| stretch.is_timed) {
            self.least_enqueue = Some(self.least_enqueue.map_or(mean, |least| least.min(mean)));
        }
        let (timed, untimed) = match self.previous.replace(*stretch) {
            Some(previous) if previous.is_timed && !stretch.is_timed => (previous, *stretch),
            Some(previous) if stretch.is_timed && !previous.is_timed => (*stretch, previous),
            _ => return,
        };
        let singly_timed = untimed.timed / untimed.commands;
        if singly_timed <= MOST_TIMED {
            self.pace.add((timed.pace() - untimed.pace()) / (1.0 - singly_timed));
            let enqueues = timed.mean_enqueue.zip(untimed.mean_enqueue);
            enqueues.into_iter().for_each(|(timed, untimed)| self.enqueue.add(timed - untimed));
        }
    }

    pub fn is_measured(&self) -> bool {
        self.pace.count >= ENOUGH
    }

    /// The most that a command can cost the host: an event takes no longer than the call that makes it.
    pub fn bound(&self) -> f64 {
        self.least_enqueue.unwrap_or(UNKNOWN_EVENT) + self.polling.quartiles[1]
    }

    /// What a timed command adds to the run; the bound until that is measured.
    ///
    /// The enqueue calls give a steady figure, but a busy device hides their cost, or adds its own.
    /// The pace shows that, but is noisy. So it overrules them only as far as most comparisons agree.
    pub fn of_command(&self) -> f64 {
        if !self.is_measured() {
            return self.bound();
        }
        let [low, _, high] = self.pace.quartiles;
        self.enqueue.quartiles[1].clamp(low, high) + self.polling.quartiles[1]
    }

    /// The figures for the trace, whenever they rest on a quarter more comparisons than the last.
    pub fn take_update(&mut self) -> Option<TimingCost> {
        (self.is_measured() && self.pace.count > self.reported + self.reported / 4).then(|| {
            self.reported = self.pace.count;
            TimingCost {
                enqueue_ns: self.enqueue.quartiles[1] as u64,
                total_ns: self.of_command() as u64,
            }
        })
    }
}
