//! `explain`'s predictions, against the changed programs on the mock driver.

use crate::pairs::{pairs, trial};
use crate::support::*;

#[test]
fn predictions_are_within_a_tenth_on_a_known_schedule() {
    let sandbox = Sandbox::on_costly_mock();
    for (case, what_if) in pairs() {
        let it = trial(&sandbox, case, what_if.as_deref(), ["1", "1"]);
        let is_near = it.predicted.is_some_and(|time| (time / it.after - 1.0).abs() <= 0.1);
        assert!(is_near && it.after < 0.85 * it.before, "{case}: {it:?}");
    }
}
