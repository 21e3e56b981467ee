//! Finds the changes that would make a kernel faster, and ranks them by what the roofline says they gain.

mod atomics;
mod banks;
mod cache_lines;
mod coalescing;
mod compiler;
mod lanes;
mod parallelism;

use crate::compiled::Compiled;
use crate::counting::Counts;
use crate::demand::Facts;
use crate::limits::{self, Load, Prices};
use crate::report::Note;
use kernel::count::{Access, Line};
use std::collections::BTreeMap;

/// A change is reported if the work that it does away with takes this share of the time at the device's peak.
const LEAST_WASTE: f64 = 0.04;

/// All that the rules look at.
pub struct Evidence<'a> {
    pub facts: Facts<'a>,
    pub compiled: &'a Compiled,
    pub sizes: &'a [Vec<u64>; 3],
    /// The cores that each run whole work-groups, and the vendor's name for them.
    pub cores: (u64, &'static str),
    pub loads: &'a [Load],
    /// The launch's nanoseconds without those of an empty one. Without times, what the loads take together.
    pub ns: f64,
    /// Its share of the nearest limit. None without times.
    pub share_of_limit: Option<f64>,
    /// The share of the time that it saves with constants of single precision, if that was measured.
    pub gain_with_floats: Option<f64>,
}

/// What is known of a change's gain.
pub enum Effect {
    /// The counts that the kernel would have, and whether measurements have borne out what follows from such.
    Counts(Box<Counts>, bool),
    /// A rough share of the time, which only ranks it.
    Rough(f64),
    Measured(f64),
}

/// One change, and the lines that call for it.
pub struct Change {
    pub rule: &'static str,
    /// Each with its message. The most important is first.
    pub lines: Vec<(Line, String)>,
    pub memory: Option<String>,
    pub help: String,
    pub notes: Vec<Note>,
    /// It depends on what the compiler does, which is not known.
    pub is_possible: bool,
    pub effect: Effect,
}

pub struct Ranked {
    pub change: Change,
    /// The share of the time that it saves.
    pub gain: f64,
    waste: f64,
}

impl Change {
    fn new(rule: &'static str, lines: Vec<(Line, String)>, help: String, effect: Effect) -> Self {
        Self { rule, lines, memory: None, help, notes: Vec::new(), is_possible: false, effect }
    }
}

/// What a rule has to say of one access.
struct Complaint {
    message: String,
    help: String,
    /// It ranks the lines of one change.
    waste: f64,
    is_predictable: bool,
}

impl Evidence<'_> {
    fn line(&self, site: usize) -> Line {
        self.facts.counted.lines[self.facts.counted.sites[site].line].clone()
    }

    fn kernel_line(&self) -> Line {
        self.line(self.facts.counted.entry)
    }

    /// One change for all the accesses that go through the same array and get the same help. `mend` gives a
    /// site the counts that it would have.
    fn by_array(
        &self,
        rule: &'static str,
        complain: impl Fn(usize, &Access) -> Option<Complaint>,
        mend: impl Fn(usize, &mut Counts),
    ) -> Vec<Change> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (site, access) in self.facts.accesses() {
            if let Some(complaint) = complain(site, access) {
                groups
                    .entry((access.array.clone(), complaint.help.clone()))
                    .or_default()
                    .push((site, complaint));
            }
        }
        let each = groups.into_iter().map(|((memory, help), mut sites)| {
            sites.sort_by(|a, b| b.1.waste.total_cmp(&a.1.waste));
            let (mut counts, mut lines) = (self.facts.counts.clone(), Vec::<(Line, String)>::new());
            let is_predictable = sites.iter().all(|it| it.1.is_predictable);
            for (site, complaint) in sites {
                mend(site, &mut counts);
                let line = self.line(site);
                if lines.iter().all(|it| it.0.place != line.place) {
                    lines.push((line, complaint.message));
                }
            }
            Change {
                memory,
                ..Change::new(rule, lines, help, Effect::Counts(counts.into(), is_predictable))
            }
        });
        each.collect()
    }

    fn rank(&self, change: Change, prices: &mut Prices) -> Ranked {
        let (gain, waste) = match &change.effect {
            Effect::Rough(share) | Effect::Measured(share) => (*share, *share),
            Effect::Counts(counts, _) => {
                let after = prices.loads(&Facts { counts, ..self.facts }.demand());
                let saved = self.loads.iter().map(|load| {
                    let left = after.iter().find(|it| it.resource == load.resource);
                    (load.ns - left.map_or(0.0, |it| it.ns)).max(0.0)
                });
                let before = limits::combined(self.loads).max(f64::MIN_POSITIVE);
                (1.0 - limits::combined(&after) / before, saved.sum::<f64>() / self.ns)
            }
        };
        Ranked { change, gain, waste }
    }

    /// The changes that matter, that with the most gain first.
    pub fn changes(&self, prices: &mut Prices) -> Vec<Ranked> {
        type Rule = fn(&Evidence, &mut Prices) -> Vec<Change>;
        let own: &[Rule] = match self.facts.target.is_cpu() {
            true => &[cache_lines::find, compiler::not_vectorised],
            false => &[
                coalescing::find,
                banks::conflicts,
                banks::constants,
                lanes::find,
                compiler::spills,
                parallelism::occupancy,
            ],
        };
        let common: [Rule; 3] = [atomics::find, compiler::doubles, parallelism::work_groups];
        let changes: Vec<_> =
            own.iter().chain(&common).flat_map(|rule| rule(self, prices)).collect();
        let mut ranked: Vec<_> = changes.into_iter().map(|it| self.rank(it, prices)).collect();
        ranked.retain(|it| it.waste >= LEAST_WASTE);
        // The roofline's gain is worth as much as the roofline explains of the time.
        let worth = |it: &Ranked| it.gain.min(it.waste) + it.waste.min(1.0) / 100.0;
        ranked.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        ranked
    }
}

/// An array's name for a sentence.
fn named(access: &Access) -> String {
    access.array.as_ref().map_or("the array".into(), |it| format!("`{it}`"))
}

/// A ratio, without a fraction unless that matters.
fn figure(value: f64) -> String {
    let is_whole = value >= 9.95 || (value - value.round()).abs() < 0.05;
    format!("{value:.*}", usize::from(!is_whole))
}
