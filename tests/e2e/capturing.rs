//! A capture never stalls or changes the application, and misses nothing that the host writes.

use crate::device_timing::report;
use crate::support::*;
use crate::whole_runs::capture;
use collector::format::contents::Fact;
use model::{Contents, Trace};
use std::collections::BTreeMap;
use terminal::Progress;

fn on_both_drivers() -> [Sandbox; 2] {
    [Sandbox::on_pocl(), Sandbox::on_intel()]
}

/// The capture does not give up, and its replay is equal.
#[track_caller]
fn assert_is_captured(sandbox: &Sandbox, cases: &[&str]) {
    let said = capture(sandbox, &[&[&program("hard_to_capture")[..]], cases].concat()).stderr();
    assert!(!said.contains("has ended"), "{said}");
    let replayed = sandbox.cltrace(&["replay", TRACE, "--all"]).outcome();
    let shown = replayed.stdout() + &replayed.stderr();
    assert!(replayed.status() == 0 && shown.contains("all equal"), "{shown}");
}

#[test]
fn callbacks_may_enqueue_lock_free_and_set_user_events() {
    for sandbox in on_both_drivers() {
        assert_is_captured(&sandbox, &["late-callback", "callbacks", "locks", "frees"]);
    }
}

#[test]
fn a_chain_of_callbacks_does_not_recurse() {
    let (sandbox, app) = (Sandbox::on_pocl(), program("hard_to_capture"));
    for (setting, value) in [("CLTRACE_CAPTURE_ALL", "on"), ("CLTRACE_CAPTURE", "add:*")] {
        let traced = sandbox.traced(&[&app, "chain"]).env(setting, value).ok();
        assert_eq!(traced.stdout(), "chain: 300\n");
    }
}

#[test]
fn a_call_may_block_while_commands_are_held() {
    for sandbox in on_both_drivers() {
        assert_is_captured(&sandbox, &["blocks", "gates", "blocks-beside"]);
    }
}

/// A second for each of them would be beyond the sandbox's limit.
#[test]
fn held_launches_are_captured_without_waiting_for_them() {
    let sandbox = Sandbox::on_pocl();
    let mut traced = sandbox.traced(&[&program("hard_to_capture"), "gates"]);
    assert_eq!(traced.env("CLTRACE_CAPTURE", "add:*").ok().stdout(), "gates: 200\n");
    for launch in ["add:1", "add:200"] {
        sandbox.cltrace(&["replay", TRACE, "--launch", launch]).ok();
    }
}

/// Runs cases of programs/hard_to_capture.c under `--capture`, and asserts that they notice nothing.
#[track_caller]
fn select(sandbox: &Sandbox, launches: &str, cases: &[&str]) -> Outcome {
    let app = program("hard_to_capture");
    let argv = [&[&app[..]], cases].concat();
    let traced = sandbox.traced(&argv).env("CLTRACE_CAPTURE", launches).ok();
    assert_eq!(traced.stdout(), sandbox.command(&argv).ok().stdout());
    assert!(!traced.stderr().contains("has ended"), "{}", traced.stderr());
    traced
}

/// For each completely captured launch of a kernel with one region, in order: the first number in that
/// region before the launch, and after it.
fn first_numbers(sandbox: &Sandbox) -> Vec<[i32; 2]> {
    let trace = Trace::open(&[sandbox.path(TRACE)], &[], &Progress::hidden()).unwrap();
    let [notes, mut pieces] = [(); 2].map(|()| Contents::of(&trace.processes[0]).unwrap());
    let mut first = |it| i32::from_le_bytes(*pieces.bytes(it).unwrap().first_chunk().unwrap());
    let numbered = notes.calls().filter_map(|(_, facts)| match facts {
        [Fact::Launch(it), Fact::Input(_, before), Fact::Output(_, after), Fact::Complete] => {
            Some((it.ordinal, [first(before), first(after)]))
        }
        _ => None,
    });
    numbered.collect::<BTreeMap<_, _>>().into_values().collect()
}

#[test]
fn selected_launches_are_read_between_their_neighbours_whatever_holds_them() {
    for sandbox in on_both_drivers() {
        select(&sandbox, "add:*", &["callbacks", "locks", "frees", "blocks", "blocks-beside"]);
        let mut found = first_numbers(&sandbox);
        found.sort_unstable();
        assert_eq!(found, (0..54).map(|it| [it, it + 1]).collect::<Vec<_>>());

        select(&sandbox, "add:100", &["gates"]);
        assert_eq!(first_numbers(&sandbox), [[99, 100]]);
        select(&sandbox, "add:*", &["out-of-order"]);
        assert_eq!(first_numbers(&sandbox), [[1, 2], [0, 1], [2, 3]]);
    }
}

#[test]
fn a_refused_or_cancelled_launch_does_not_end_the_capture_of_others() {
    let sandbox = Sandbox::on_intel();
    select(&sandbox, "add:*", &["refused"]).says("captured launch 1 of kernel `add`, with 64 B");
    assert_eq!(first_numbers(&sandbox), [[0, 1]]);
    select(&sandbox, "add:*", &["cancelled"])
        .says("launch 1 of kernel `add` were not captured: cltrace cannot capture commands that an error")
        .says("captured launch 2 of kernel `add`, with 64 B");
}

#[test]
fn user_events_that_are_never_set_hold_up_nothing() {
    let sandbox = Sandbox::on_pocl();
    select(&sandbox, "add", &["abandons"]);
    assert_eq!(first_numbers(&sandbox), [[0, 1]]);

    let mut traced = sandbox.traced(&[&program("hard_to_capture"), "half-cancelled"]);
    let outcome = traced.env("CLTRACE_CAPTURE", "add").ok();
    assert_eq!(outcome.says("commands that an error cancels").stdout(), "half-cancelled: 1\n");
}

#[test]
fn the_inputs_of_a_held_launch_are_stored_before_it_can_crash() {
    let sandbox = Sandbox::on_pocl().with("CLTRACE_CAPTURE", "peek");
    let outcome = sandbox.traced(&[&program("hard_to_capture"), "crashes"]).outcome();
    assert_eq!(
        outcome.says("captured launch 1 of kernel `peek` without its outputs").status(),
        139
    );
}

#[test]
fn a_selected_launch_needs_no_other_call_to_be_recorded() {
    for (setting, value) in [
        ("CLTRACE_FUNCTIONS", "clFinish"),
        ("CLTRACE_START_AFTER", "never"),
        ("CLTRACE_KEEP_LAST", "1"),
    ] {
        let sandbox = Sandbox::on_pocl().with(setting, value);
        select(&sandbox, "copy:2", &["floods"])
            .says("captured launch 2 of kernel `copy`, with 1.95 MiB");
        assert!(sandbox.dump().calls("clEnqueueNDRangeKernel").is_empty(), "{setting}");
        let shown = sandbox.cltrace(&["replay", TRACE]).ok().stdout();
        assert!(shown.contains("(v): equal"), "{setting}: {shown}");
    }
}

#[test]
fn selected_launches_store_equal_bytes_once() {
    let size = |launches| {
        let sandbox = Sandbox::on_pocl().with("CLTRACE_FUNCTIONS", "clFinish");
        select(&sandbox, launches, &["floods"]);
        sandbox.read(TRACE).len()
    };
    let (one, three) = (size("copy:1"), size("copy:*"));
    assert!(three < one + one / 10, "{three} bytes against {one}");
}

/// The virtual clock makes the number of polls the same in every run.
#[test]
fn the_work_for_a_held_launch_does_not_grow_with_their_number() {
    for setting in [("CLTRACE_CAPTURE", "k:*"), ("CLTRACE_CAPTURE_ALL", "on")] {
        for order in [&[][..], &["backwards"]] {
            let queries = |count: usize| {
                let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", "report");
                let (app, number) = (program("held_launches"), count.to_string());
                let mut traced = sandbox.traced(&[&[&app[..], &number], order].concat());
                let outcome = traced.envs([setting, ("CLTRACE_DEVICE_TIMING", "off")]).ok();
                assert!(!outcome.stderr().contains("warning"), "{}", outcome.stderr());
                assert_eq!(report(&outcome, "alive"), 0);
                report(&outcome, "queries")
            };
            let (few, many) = (queries(100), queries(1000));
            assert!(few >= 100 && many <= 11 * few, "{setting:?} {order:?}: {few}, then {many}");
        }
    }
}

#[test]
fn launches_that_are_not_selected_are_neither_waited_for_nor_gated() {
    let figures = |launches| {
        let sandbox =
            Sandbox::on_mock().with("MOCK_FAULTS", "report").with("CLTRACE_CAPTURE", launches);
        let mut traced = sandbox.traced(&[&program("held_launches"), "50"]);
        let outcome = traced.env("CLTRACE_DEVICE_TIMING", "off").ok();
        ["made", "queries", "flushes"].map(|figure| report(&outcome, figure))
    };
    assert_eq!(figures("k:51"), figures(""));
}

#[test]
fn a_transfer_that_the_driver_refuses_is_not_read() {
    assert_is_captured(&Sandbox::on_pocl(), &["invalid", "late-callback"]);
}

#[test]
fn what_the_host_writes_through_any_pointer_is_captured() {
    for sandbox in on_both_drivers() {
        assert_is_captured(&sandbox, &["mappings", "svm"]);
    }
}

#[test]
fn a_kernel_that_waits_for_the_host_ends_the_capture() {
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &[&program("hard_to_capture"), "spin"]).says("may be waiting for the host");
    assert_eq!(sandbox.cltrace(&["replay", TRACE, "--all"]).outcome().status(), 2);
}

#[test]
fn a_launch_that_may_follow_a_pointer_to_the_heap_says_so() {
    let sandbox = Sandbox::on_pocl();
    let mut traced = sandbox.traced(&[&program("hard_to_capture"), "heap-argument"]);
    let said = "not captured: the host's memory that argument 0 may point to";
    traced.env("CLTRACE_CAPTURE", "peek").ok().says(said);

    for (sandbox, case) in on_both_drivers().iter().zip(["heap-argument", "heap-data"]) {
        capture(sandbox, &[&program("hard_to_capture"), case]);
        let trace = Trace::open(&[sandbox.path(TRACE)], &[], &Progress::hidden()).unwrap();
        let contents = Contents::of(&trace.processes[0]).unwrap();
        let facts = contents.calls().flat_map(|(_, facts)| facts);
        assert_eq!(facts.filter(|it| matches!(it, Fact::MayReach(_))).count(), 1, "{case}");
    }
}

#[test]
fn the_switch_to_hashes_is_announced_once() {
    let sandbox = Sandbox::on_pocl().with("CLTRACE_CAPTURE_LIMIT", "1");
    let said = capture(&sandbox, &[&program("whole_runs"), "large", "40"]).stderr();
    assert_eq!(said.matches("keeps only the hashes of outputs").count(), 1, "{said}");
}
