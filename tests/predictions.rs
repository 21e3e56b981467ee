//! `explain`'s predictions, against the changed programs on the mock driver.

// The mock keeps its schedule only while it has a core, so this runs apart from the other tests.
#[allow(dead_code, unused_imports)]
#[path = "e2e/support/mod.rs"]
mod support;

mod pairs;

use pairs::{pairs, trial};
use support::*;

#[test]
fn predictions_are_within_a_tenth_on_a_known_schedule() {
    let sandbox = Sandbox::on_costly_mock();
    for (case, what_if) in pairs() {
        // A run that the machine interrupted does not have the known schedule.
        let mut misses = Vec::new();
        let is_right = (0..30).any(|_| {
            let it = trial(&sandbox, case, what_if.as_deref(), ["1", "1"]);
            let is_near = it.predicted.is_some_and(|time| (time / it.after - 1.0).abs() <= 0.1);
            let is_right = is_near && it.after < 0.85 * it.before;
            misses.push(it);
            is_right
        });
        assert!(is_right, "{case}: {misses:?}");
    }
}
