//! A capture never stalls or changes the application, and misses nothing that the host writes.

use crate::support::*;
use crate::whole_runs::capture;
use collector::format::contents::Fact;
use model::{Contents, Trace};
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
