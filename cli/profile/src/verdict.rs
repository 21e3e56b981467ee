//! Says what bounds a launch, and how far it is from that limit.

use crate::limits::{Load, Resource};
use terminal::units;

/// From this share of a limit on, a launch is at it.
pub const AT_LIMIT: f64 = 0.75;

/// On a GPU, a launch that is further from every limit is not bound by any.
const NEAR_LIMIT: f64 = 0.4;

/// A share beyond this shows that the kernel does less than its source says.
pub const BEYOND_LIMIT: f64 = 1.2;

/// A launch that takes less than this many empty launches is too short to judge.
const TOO_SHORT: f64 = 2.0;

/// A launch's time, beside its loads.
pub struct Timed<'a> {
    pub ns: f64,
    /// Those of a launch that does nothing.
    pub empty_ns: f64,
    pub loads: &'a [Load],
    pub is_cpu: bool,
}

impl Timed<'_> {
    /// The part of its time that a launch with only this load would take.
    pub fn share(&self, load: &Load) -> f64 {
        (load.ns + self.empty_ns) / self.ns
    }

    pub fn nearest_share(&self) -> f64 {
        self.loads.first().map_or(self.empty_ns / self.ns, |it| self.share(it))
    }

    pub fn is_too_short(&self) -> bool {
        self.ns < TOO_SHORT * self.empty_ns
    }

    /// The value of `bound_by`, and a sentence. `has_advice` says whether a change would gain anything.
    pub fn verdict(&self, has_advice: bool) -> (&'static str, String) {
        if self.is_too_short() {
            let empty = units::duration(self.empty_ns as u64);
            return (
                "launch",
                format!(
                    "It is too short to gain from tuning: a launch that does nothing takes {empty}."
                ),
            );
        }
        let Some(load) = self.loads.first() else {
            return ("latency", "It does nothing that cltrace has a limit for.".into());
        };
        let (share, name) = (self.share(load), load.resource.words()[0]);
        let percent = format!("{:.0}%", 100.0 * share.min(1.0));
        let sentence = match share {
            AT_LIMIT.. if has_advice => format!(
                "It is bound by {name}, at {percent} of the device's peak, but it need not do all of that work."
            ),
            AT_LIMIT.. if load.resource == Resource::WorkGroups => {
                format!(
                    "It is bound by {name}, at {percent} of the device's peak: each has too little to do. Use a larger local size, or give each work-item more work."
                )
            }
            AT_LIMIT.. => {
                format!("It is at the device's limit: bound by {name}, at {percent} of the peak.")
            }
            NEAR_LIMIT.. => format!("It is bound by {name}, at {percent} of the device's peak."),
            _ if self.is_cpu => format!(
                "It is far from every limit. The nearest is {name}, at {percent} of the device's peak."
            ),
            _ => format!(
                "It is far from every limit, so it probably waits on latency. The nearest is {name}, at {percent} of the device's peak."
            ),
        };
        (
            if share < NEAR_LIMIT && !self.is_cpu { "latency" } else { load.resource.bound() },
            sentence,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_follows_the_nearest_limit() {
        let loads = [Load { resource: Resource::Float, amount: 1.0, ns: 80_000.0 }];
        let verdict = |ns, has_advice| {
            Timed { ns, empty_ns: 5000.0, loads: &loads, is_cpu: false }.verdict(has_advice)
        };
        let at_limit =
            "It is at the device's limit: bound by float arithmetic, at 85% of the peak.";
        assert_eq!(verdict(100_000.0, false), ("compute", at_limit.into()));
        assert!(verdict(100_000.0, true).1.ends_with("need not do all of that work."));
        assert_eq!(
            [200_000.0, 300_000.0, 9000.0].map(|ns| verdict(ns, false).0),
            ["compute", "latency", "launch"]
        );
    }
}
