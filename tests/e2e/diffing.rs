//! `diff`. The mock driver's kernels take exactly as long as they are told to.

use crate::support::*;
use serde_json::{Value, json};

fn record(sandbox: &Sandbox, name: &str, args: &str) {
    let program = program("takes_time");
    sandbox
        .cltrace(
            &["run", "-o", name, "--", &program]
                .into_iter()
                .chain(args.split(' '))
                .collect::<Vec<_>>(),
        )
        .ok();
}

/// The exit status, and the row with this name.
fn diff(sandbox: &Sandbox, args: &str, name: &str) -> (i32, Value) {
    let outcome = sandbox
        .cltrace(&["diff", "--json"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
        .outcome();
    let all: Value = serde_json::from_slice(&outcome.0.stdout).unwrap();
    (
        outcome.status(),
        all["rows"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap().clone(),
    )
}

#[test]
fn a_regression_fails_only_beyond_the_limit() {
    let sandbox = Sandbox::on_mock();
    record(&sandbox, "old", "5000 0");
    record(&sandbox, "new", "6000 0");
    let (status, row) = diff(&sandbox, "old new", "k");
    assert_eq!(
        json!([
            status,
            row["group"],
            row["old"],
            row["change_ns"],
            row["change_percent"],
            row["verdict"]
        ]),
        json!([0, "kernel", {"count": 20, "total_ns": 100_000_000}, 20_000_000, 20.0, "slower"])
    );
    assert_eq!(diff(&sandbox, "old new --fail-over 19%", "k").0, 1);
    assert_eq!(diff(&sandbox, "old new --fail-over 21 --fail-on kernel", "k").0, 0);
    let (status, row) = diff(&sandbox, "new old --fail-over 0 --fail-on kernel,transfer", "k");
    assert_eq!(json!([status, row["verdict"]]), json!([0, "faster"]));
    assert_eq!(diff(&sandbox, "old old --fail-over 0", "wall time").0, 0);

    let shown = sandbox.cltrace(&["diff", "old", "new", "--fail-over", "10"]).outcome().stdout();
    let line = |start: &str| shown.lines().find(|line| line.starts_with(start)).unwrap();
    assert!(line("k ").contains("+20.0%") && line("k ").ends_with("REGRESSION"), "{shown}");
    assert!(line("device to host").ends_with("within noise"), "{shown}");
}

#[test]
fn a_change_within_the_spread_is_noise() {
    let sandbox = Sandbox::on_mock();
    record(&sandbox, "old", "6000 1000");
    record(&sandbox, "new", "7200 1000");
    let (status, row) = diff(&sandbox, "old new --fail-over 5 --fail-on kernel", "k");
    assert_eq!(json!([status, row["change_percent"], row["verdict"]]), json!([3, 20.0, "noise"]));
    let accepting = "old new --fail-over 5 --fail-on kernel --allow-inconclusive";
    assert_eq!(diff(&sandbox, accepting, "k").0, 0);
    // However uneven the launches are, twice the time is no noise.
    record(&sandbox, "old", "3000 2900");
    record(&sandbox, "new", "6000 5800");
    assert_eq!(diff(&sandbox, "old new --fail-over 50 --fail-on kernel", "k").0, 1);
}

#[test]
fn waiting_that_only_moves_is_no_regression() {
    let sandbox = Sandbox::on_mock();
    record(&sandbox, "old", "20000 0");
    record(&sandbox, "new", "10000 0 once");
    let (_, row) = diff(&sandbox, "old new --fail-over 5", "clEnqueueReadBuffer");
    assert_eq!(json!([row["verdict"], row["regression"]]), json!(["slower", false]));
    assert_eq!(diff(&sandbox, "old new", "clFinish").1["verdict"], "removed");
}

#[test]
fn what_cannot_be_compared_is_said() {
    let sandbox = Sandbox::on_mock();
    record(&sandbox, "old", "10 0");
    sandbox
        .cltrace(&["run", "--device-timing", "off", "-o", "new", &program("takes_time"), "10", "0"])
        .ok();
    assert_eq!(diff(&sandbox, "old new", "k").1["verdict"], "untimed");
    assert!(
        sandbox
            .cltrace(&["diff", "old", "new"])
            .ok()
            .stdout()
            .contains("the new trace has no device times")
    );
    sandbox.cltrace(&["diff", "old", "gone"]).refuses(2, "cannot read \"gone\"");
    for limit in ["-1", "NaN", "many"] {
        assert_eq!(
            sandbox
                .cltrace(&["diff", "old", "new", "--fail-over", limit])
                .outcome()
                .says("a number from 0 up")
                .status(),
            2
        );
    }
}

#[test]
fn a_renamed_kernel_counts_in_the_sum() {
    let sandbox = Sandbox::on_mock();
    record(&sandbox, "old", "1000 0");
    let renamed = sandbox.with("KERNEL_NAME", "renamed");
    record(&renamed, "new", "9000 0");
    let (status, row) = diff(&renamed, "old new --fail-over 5 --fail-on kernel", "kernel time");
    assert_eq!(json!([status, row["change_percent"]]), json!([1, 800.0]));
}

#[test]
fn several_runs_are_judged_by_their_spread_and_not_by_an_outlier() {
    let sandbox = Sandbox::on_mock();
    for time in [1000, 1001, 1002, 1100, 1101, 1102, 3000, 800, 1250] {
        record(&sandbox, &time.to_string(), &format!("{time} 0"));
    }
    let judge = |old: &str, new: &str| {
        let args = format!("--fail-over 5 --fail-on kernel --old {old} --new {new}");
        let (status, row) = diff(&sandbox, &args, "k");
        json!([status, row["inconclusive"], row["runs_needed"].as_u64() > Some(3)])
    };
    assert_eq!(judge("1000 1001 1002", "1000 1002 3000"), json!([0, false, false]));
    assert_eq!(judge("1000 1001 3000", "1100 1101 1102"), json!([1, false, false]));
    assert_eq!(judge("800 1000 1250", "800 1100 1250"), json!([3, true, true]));
    assert_eq!(judge("800 1000 1250", "800 1001 1250"), json!([0, true, true]));
}

/// Records a run that ends as `ENDING` in takes_time.c says.
fn record_ending(sandbox: &Sandbox, ending: &str) {
    let mut run = sandbox.cltrace(&["run", "-o", ending, &program("takes_time"), "100", "0"]);
    run.env("ENDING", ending).outcome();
}

/// The gate on kernels exits with this status, and its last line has this text.
fn assert_gate(sandbox: &Sandbox, args: &str, status: i32, text: &str) {
    let args = format!("diff --fail-over 5 --fail-on kernel --allow-inconclusive {args}");
    let outcome = sandbox.cltrace(&Vec::from_iter(args.split(' '))).outcome();
    let shown = outcome.stdout();
    assert!(shown.lines().last().unwrap().contains(text), "{args}: {shown}");
    assert_eq!(outcome.status(), status, "{args}: {shown}");
}

#[test]
fn a_crash_or_a_failure_fails_the_gate_unless_the_old_side_has_it_too() {
    let sandbox = Sandbox::on_mock();
    for ending in ["well", "abort", "status", "kill", "_exit", "refused"] {
        record_ending(&sandbox, ending);
    }
    assert_gate(&sandbox, "well abort", 1, "\"abort\" crashed with SIGABRT");
    assert_gate(&sandbox, "--old well well --new well well abort", 1, "crashed");
    assert_gate(&sandbox, "well status", 1, "exited with status 7");
    assert_gate(&sandbox, "status status", 0, "0 regressions");
    assert_gate(&sandbox, "abort well", 2, "the old run \"abort\" crashed");
    assert_gate(&sandbox, "abort abort", 2, "cannot be judged");
    assert_gate(&sandbox, "well kill", 2, "was stopped before its end");
    assert_gate(&sandbox, "well _exit", 2, "without calling exit");
    assert_gate(&sandbox, "_exit _exit", 0, "0 regressions");
    assert_gate(&sandbox, "well refused", 2, "commands that failed");
    sandbox.cltrace(&["diff", "well", "abort"]).ok();
}

#[test]
fn a_run_that_cannot_be_judged_never_passes_the_gate() {
    let (sandbox, program) = (Sandbox::on_mock(), program("takes_time"));
    record(&sandbox, "old", "100 0");
    sandbox.cltrace(&["run", "-o", "empty", "true"]).ok();
    sandbox.cltrace(&["run", "--device-timing", "off", "-o", "untimed", &program, "100", "0"]).ok();
    let whole = sandbox.read("old");
    sandbox.write("cut", &whole[..whole.len() - 200]);
    for (name, text) in [("empty", "no call"), ("untimed", "no times for 20"), ("cut", "cut short")]
    {
        assert_gate(&sandbox, &format!("old {name}"), 2, text);
        assert_gate(&sandbox, &format!("{name} old"), 2, text);
        assert_gate(&sandbox, &format!("--old old --new old old {name}"), 2, text);
    }
    assert_gate(&sandbox, "old old --since 999", 2, "nothing in the window");
    assert_eq!(diff(&sandbox, "untimed untimed --fail-over 5", "k").0, 2);
    assert_eq!(diff(&sandbox, "untimed untimed --fail-over 5 --fail-on total", "k").0, 0);
}

#[test]
fn peak_memory_is_compared_and_judged_on_request() {
    let sandbox = Sandbox::on_mock();
    record(&sandbox, "old", "100 0");
    let sandbox = sandbox.with("BUFFER_SIZE", "96");
    record(&sandbox, "new", "100 0");
    let shown = sandbox.cltrace(&["diff", "old", "new"]).ok().stdout();
    let row = shown.lines().find(|line| line.starts_with("peak memory")).unwrap();
    let words = Vec::from_iter(row.split_whitespace()).join(" ");
    assert_eq!(words, "peak memory 64 B 96 B +32 B +50.0% 0 B larger");
    for (gate, status) in
        [("49 --fail-on memory", 1), ("51 --fail-on memory", 0), ("5 --fail-on kernel", 0)]
    {
        assert_eq!(diff(&sandbox, &format!("old new --fail-over {gate}"), "k").0, status, "{gate}");
    }
}
