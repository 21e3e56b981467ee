//! The pairs of programs/changes.c: what `explain` predicts of a change, and what the change does.

use crate::support::{Run, Sandbox, TRACE, marked, program};
use serde_json::Value;

/// Each case, with its `--what-if`. One without is named after the rule whose advice it follows.
pub fn pairs() -> Vec<(&'static str, Option<String>)> {
    let wait = format!("wait:{}=0", marked("programs/changes.c", "the wait"));
    let changes = [
        ("kernel", "kernel:k=0.5"),
        ("kernel-until-the-host-leads", "kernel:k=0.25"),
        ("transfer", "transfer=0.5"),
        ("build", "build=0.5"),
        ("host", "host=0.5"),
        ("wait", &wait),
    ];
    let rules = "redundant-sync blocking-write device-idle small-launch rebuild allocation-churn \
        redundant-transfer work-group-size host-memory-on-discrete-device";
    let changes = changes.into_iter().map(|(case, what_if)| (case, Some(what_if.into())));
    changes.chain(rules.split(' ').map(|rule| (rule, None))).collect()
}

/// In nanoseconds, of the range "work".
#[derive(Debug)]
pub struct Trial {
    pub before: f64,
    /// None if `check` does not give that advice.
    pub predicted: Option<f64>,
    pub after: f64,
}

/// `sizes` are the program's last two arguments.
pub fn trial(sandbox: &Sandbox, case: &str, what_if: Option<&str>, sizes: [&str; 2]) -> Trial {
    let explain = |version: &str, more: &[&str]| -> Value {
        let hashes = if case == "redundant-transfer" { "on" } else { "off" };
        let mut run = sandbox.traced(&[&program("changes"), case, version, sizes[0], sizes[1]]);
        run.env("CLTRACE_HASH_TRANSFERS", hashes).ok();
        let mut explain = sandbox.cltrace(&["explain", "--json", "--range", "work", TRACE]);
        serde_json::from_slice(&explain.args(more).ok().0.stdout).unwrap()
    };
    let wall = |it: &Value| it["wall_ns"].as_f64().unwrap();
    let after = wall(&explain("after", &[]));
    let told = explain("before", &what_if.map_or(Vec::new(), |it| vec!["--what-if", it]));
    let advised = || {
        let changes = told["changes"].as_array()?;
        Some(wall(&told) - changes.iter().find(|it| it["rule"] == case)?["saving_ns"].as_f64()?)
    };
    Trial { before: wall(&told), predicted: told["predicted_ns"].as_f64().or_else(advised), after }
}
