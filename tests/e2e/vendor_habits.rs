//! Device timing on a mock with the habits of AMD's and Intel's GPU drivers.

use crate::device_timing::{commands, duration, reasons, report, with_faults};
use crate::support::*;

#[test]
fn no_callback_runs_within_a_call_that_would_not_run_it_untraced() {
    // The larger count is beyond the limit at which the tracer polls although callbacks are due.
    let cases = [
        ("intel-callbacks", "events", 200),
        ("intel-callbacks", "events", 3000),
        ("intel-callbacks-of-all", "events", 3000),
        ("intel-destructors", "destructors", 200),
    ];
    for (habit, kind, count) in cases {
        let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", habit);
        let argv = [&program("locks_around_calls"), kind, &count.to_string()];
        let printed = sandbox.compare(&argv, |dump| {
            assert_eq!(reasons(&dump), vec![None; 2 * count], "{habit}");
        });
        assert_eq!(printed, format!("{count}\n"), "{habit}");
    }
}

#[test]
fn nor_does_one_while_launches_are_captured() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "intel-callbacks-of-all");
    let mut app = sandbox.preloaded(&[&program("locks_around_calls"), "events", "50"]);
    app.envs([("CLTRACE_CAPTURE", "k:20"), ("CLTRACE_DEVICE_TIMING", "off")]);
    assert_eq!(app.ok().stdout(), "50\n");
}

#[test]
fn no_query_flushes_a_queue() {
    for vendor in ["amd", "intel"] {
        for (habit, finish_every) in [("", "100"), ("lazy", "100"), ("lazy", "0")] {
            let sandbox = with_faults(&format!("{vendor},{habit}"));
            let outcome = sandbox.traced(&[&program("launches"), "500", finish_every, "0"]).ok();
            assert_eq!(report(&outcome, "flushes"), 0, "{vendor} {habit} {finish_every}");
            let timed = if finish_every == "0" { 0 } else { 500 };
            assert_eq!(sandbox.summary()["kernels"][0]["timed"], timed);
        }
    }
}

#[test]
fn a_command_keeps_its_duration_and_its_place_whatever_clock_it_starts_on() {
    for habit in ["amd-slept", "amd-sleeps", "amd-slept,amd-sleeps,drift", "intel-early"] {
        let sandbox = with_faults(habit);
        sandbox.traced(&[&program("launches"), "300", "1", "0"]).ok();
        let (dump, summary) = (sandbox.dump(), sandbox.summary());
        assert_eq!(reasons(&dump), [None; 300], "{habit}");
        let error = number(&summary["devices"][0]["clock_error_ns"]) + 100;
        for (command, wait) in commands(&dump).into_iter().zip(dump.calls("clFinish")) {
            assert_eq!(duration(command), 20_000);
            assert!(number(&command["start_ns"]) - number(&command["queued_ns"]) <= 201);
            assert!(number(&command["end_ns"]) <= number(&wait["end_ns"]) + error, "{command}");
        }
    }
}

#[test]
fn commands_that_wait_their_turn_keep_their_spacing_across_a_suspend() {
    let sandbox = with_faults("amd-sleeps");
    sandbox.traced(&[&program("launches"), "400", "20", "0"]).ok();
    let dump = sandbox.dump();
    assert_eq!(reasons(&dump), [None; 400]);
    // The first 300 have each offset's quickest start among them.
    for pair in commands(&dump)[..300].windows(2) {
        assert!(number(&pair[0]["end_ns"]) <= number(&pair[1]["start_ns"]) + 200, "{pair:?}");
    }
}

#[test]
fn a_command_that_fails_without_times_holds_up_no_other() {
    let failed = Some("it failed with CL_OUT_OF_RESOURCES");
    let sandbox = with_faults("intel-failures");
    let outcome = sandbox.traced(&[&program("launches"), "30", "10", "0"]).ok();
    assert_eq!(reasons(&sandbox.dump()), [None, None, failed].repeat(10));
    assert_eq!(["flushes", "alive"].map(|figure| report(&outcome, figure)), [0, 0]);
    sandbox.traced(&[&program("launches"), "31", "0", "100"]).ok();
    assert_eq!(reasons(&sandbox.dump())[..30], [None, None, failed].repeat(10));
    for properties in ["0", "1"] {
        sandbox.traced(&[&program("waits_for_a_failure"), properties]).ok();
        assert_eq!(reasons(&sandbox.dump()), [None, None, failed]);
    }
}
