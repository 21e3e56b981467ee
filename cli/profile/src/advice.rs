//! Holds a launch's counts against the device's peaks, and fills in its limits, its findings and its verdict.

use crate::compiled::Compiled;
use crate::demand::Facts;
use crate::findings::{Effect, Evidence, Ranked};
use crate::limits::{self, Load, Prices};
use crate::peaks::Benchmark;
use crate::report::{Finding, LaunchProfile, Limit};
use crate::target::Family;
use crate::verdict::{AT_LIMIT, BEYOND_LIMIT, Timed};
use terminal::units;

/// A launch that is at a limit is told only of changes that gain this much.
const LEAST_GAIN_AT_LIMIT: f64 = 0.1;

/// A gain gets a figure only if the roofline explains this much of the launch's time.
const EXPLAINED: f64 = 0.6;

/// The rules whose predicted gains have been borne out by measurements.
const VALIDATED: &[&str] = &["uncoalesced", "bank-conflict", "idle-lanes", "contended-atomics"];

pub struct Adviser<'a> {
    pub facts: Facts<'a>,
    pub compiled: &'a Compiled,
    pub sizes: &'a [Vec<u64>; 3],
    pub cores: (u64, &'static str),
    pub gain_with_floats: Option<f64>,
    /// Of the application's call.
    pub location: Option<String>,
}

fn limit(timed: &Timed, load: &Load) -> Limit {
    Limit {
        resource: load.resource,
        amount: load.amount as u64,
        unit: load.resource.words()[1],
        peak_per_second: (1e9 * load.amount / load.ns).round(),
        time_ns: (load.ns + timed.empty_ns) as u64,
        share: timed.share(load),
    }
}

impl Adviser<'_> {
    /// Predictions have been held against measurements only on NVIDIA's GPUs.
    fn saving(&self, ranked: &Ranked, timed: &Timed) -> Option<u64> {
        let is_explained = (EXPLAINED..BEYOND_LIMIT)
            .contains(&((limits::combined(timed.loads) + timed.empty_ns) / timed.ns));
        match ranked.change.effect {
            Effect::Measured(share) => Some((share * timed.ns) as u64),
            Effect::Counts(_, true)
                if is_explained
                    && VALIDATED.contains(&ranked.change.rule)
                    && self.facts.target.family == Family::Nvidia
                    && ranked.gain >= 2.0 * LEAST_GAIN_AT_LIMIT =>
            {
                Some((ranked.gain * (timed.ns - timed.empty_ns)) as u64)
            }
            _ => None,
        }
    }

    fn add_findings(
        &self,
        profile: &mut LaunchProfile,
        changes: Vec<Ranked>,
        timed: Option<&Timed>,
    ) {
        for (number, ranked) in (1..).zip(changes) {
            let (saving_ns, change) =
                (timed.and_then(|it| self.saving(&ranked, it)), ranked.change);
            profile.findings.extend(change.lines.into_iter().map(|(line, message)| Finding {
                rule: change.rule,
                severity: "advice",
                message,
                count: 1,
                location: self.location.clone(),
                kernel: profile.kernel.clone(),
                launch: profile.launch,
                kernel_location: line.location,
                source: line.text,
                memory: change.memory.clone(),
                possible: change.is_possible,
                help: change.help.clone(),
                notes: change.notes.clone(),
                change: number,
                saving_ns,
                saving_is_measured: matches!(change.effect, Effect::Measured(_)),
            }));
        }
    }

    /// The prices are measured ones if the profile has a time.
    pub fn advise(&self, profile: &mut LaunchProfile, prices: &mut Prices) {
        let (demand, is_cpu) = (self.facts.demand(), self.facts.target.is_cpu());
        let mut loads = prices.loads(&demand);
        let is_beaten = profile
            .time_ns
            .zip(loads.first())
            .is_some_and(|(ns, load)| load.ns > BEYOND_LIMIT * ns as f64);
        if let Some((peaks, _)) = prices.measured.as_mut().filter(|_| is_beaten) {
            peaks.doubt();
            loads = prices.loads(&demand);
        }
        let empty_ns = prices.of(&Benchmark::Launch);
        let timed = profile.time_ns.map(|ns| Timed {
            ns: ns.max(1) as f64,
            empty_ns,
            loads: &loads,
            is_cpu,
        });
        let evidence = Evidence {
            facts: self.facts,
            compiled: self.compiled,
            sizes: self.sizes,
            cores: self.cores,
            loads: &loads,
            ns: timed.as_ref().map_or(limits::combined(&loads), |it| it.ns - empty_ns).max(1.0),
            share_of_limit: timed.as_ref().map(Timed::nearest_share),
            gain_with_floats: self.gain_with_floats,
        };
        let mut changes = evidence.changes(prices);
        let Some(timed) = &timed else {
            let (name, count) = (&self.facts.target.name, changes.len() as u64);
            profile.verdict = match count {
                0 => format!("By the counts, it wastes nothing that matters on {name}."),
                _ => format!(
                    "By the counts, it would gain from {} on {name}.",
                    units::counted(count, "change")
                ),
            };
            return self.add_findings(profile, changes, None);
        };
        let share = timed.nearest_share();
        changes.retain(|it| {
            !timed.is_too_short() && (share < AT_LIMIT || it.gain >= LEAST_GAIN_AT_LIMIT)
        });
        let (bound_by, verdict) = timed.verdict(!changes.is_empty());
        (profile.bound_by, profile.verdict) = (Some(bound_by), verdict);
        (profile.share_of_limit, profile.at_limit) =
            (Some(share), share >= AT_LIMIT && changes.is_empty() && bound_by != "launch");
        profile.empty_launch_ns = Some(empty_ns as u64);
        profile.limits = loads.iter().map(|load| limit(timed, load)).collect();
        if let Some(load) = loads.first().filter(|_| share > BEYOND_LIMIT && !timed.is_too_short())
        {
            profile.notes.push(format!(
                "it beats the peak for {}, so that share is not reliable: the compiler has probably removed some of what the source does",
                load.resource.words()[0]
            ));
        }
        self.add_findings(profile, changes, Some(timed));
    }
}
