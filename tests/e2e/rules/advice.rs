//! The rules that say how to make a program faster.

use super::*;

#[test]
fn redundant_sync() {
    let trial = Trial::on_pocl("redundant-sync");
    let finding =
        trial.finds("between launches", "advice", "waits for queue#1 only to enqueue more");
    assert!(finding["count"] == 19 && number(&finding["saving_ns"]) > 0, "{finding:#}");
    assert_eq!(
        trial.finds("after a read", "advice", "clFinish has nothing to wait for")["count"],
        20
    );
    assert_eq!(trial.finds("two queues", "advice", "only to enqueue more")["count"], 20);
    trial.finds("throttle", "advice", "only to enqueue more");
    trial.finds("timing", "advice", "only to enqueue more");
}

#[test]
fn a_line_gets_no_advice_if_one_of_its_calls_orders_another_queue() {
    let trial = Trial::on_pocl("redundant-sync");
    assert_eq!(trial.finds("after a write", "advice", "only to enqueue more")["count"], 20);
    trial.finds("last call", "advice", "only to enqueue more");
    trial.finds("one of two queues", "advice", "nothing to wait for");
    trial.finds("after a poll", "advice", "nothing to wait for");
    Trial::on_pocl("blocking-write").finds("another queue", "advice", "a write blocks");
    Trial::of("redundant-transfer", Sandbox::on_pocl().with("CLTRACE_HASH_TRANSFERS", "on")).finds(
        "wait list",
        "advice",
        "sends buffer#1",
    );
}

#[test]
fn blocking_write() {
    let finding =
        Trial::on_pocl("blocking-write").finds("before a launch", "advice", "a write blocks");
    assert_eq!(finding["count"], 20);
}

#[test]
fn redundant_transfer_needs_hashes() {
    let trial =
        Trial::of("redundant-transfer", Sandbox::on_pocl().with("CLTRACE_HASH_TRANSFERS", "on"));
    assert_eq!(
        trial.finds("same bytes", "advice", "sends buffer#1 the same 256 KiB that were sent")["count"],
        3
    );
    trial.finds("overwritten", "advice", "sends buffer#1");
    trial.finds("helper", "advice", "possible: ");
    assert_eq!(json!(trial.run(&["option"])), json!([]));
    trial.finds("round trip", "advice", "that were read from it");
    assert_eq!(trial.finds("image", "advice", "sends image#1 the same 64.0 KiB")["count"], 2);
    assert_eq!(json!(Trial::on_pocl("redundant-transfer").run(&["same bytes"])), json!([]));
}

#[test]
fn redundant_transfer_covers_rectangles_and_shared_memory() {
    let hashing =
        |on: Sandbox| Trial::of("redundant-transfer", on.with("CLTRACE_HASH_TRANSFERS", "on"));
    let (pocl, intel) = (hashing(Sandbox::on_pocl()), hashing(Sandbox::on_intel()));
    assert_eq!(pocl.finds("rectangle", "advice", "sends buffer#1 the same 64.0 KiB")["count"], 2);
    assert_eq!(pocl.finds("new buffer", "advice", "sends buffer#3 the same 256 KiB")["count"], 1);
    assert_eq!(pocl.finds("new image", "advice", "sends image#1 the same 64.0 KiB")["count"], 1);
    assert_eq!(pocl.finds("svm", "advice", "sends the shared memory at")["count"], 2);
    pocl.finds("indirect", "advice", "sends the shared memory at");
    assert_eq!(intel.finds("usm", "advice", "sends the shared memory at")["count"], 2);
}

#[test]
fn rebuild() {
    let finding = Trial::on_pocl("rebuild").finds(
        "again",
        "advice",
        "program#3 is built from the same code and options",
    );
    assert_eq!(finding["count"], 2);
}

#[test]
fn allocation_churn() {
    let finding =
        Trial::on_pocl("allocation-churn").finds("scratch", "advice", "allocates 256 KiB again");
    assert_eq!(finding["count"], 19);
}

#[test]
fn work_group_size() {
    let trial = Trial::on_pocl("work-group-size");
    trial.finds("one", "advice", "has work-groups of 1, which fill 12.5% of the 8 lanes");
    trial.finds("few", "advice", "has 1 work-group of 4096, for the 2 compute units");
    trial.finds("prime", "advice", "divides only into work-groups of 1 or fewer");
}

#[test]
fn small_launch() {
    assert_eq!(
        Trial::on_pocl("small-launch").finds("tiny", "advice", "kernel `heavy` typically")["count"],
        60
    );
}

#[test]
fn host_memory_matters_only_on_a_discrete_device() {
    const RULE: &str = "host-memory-on-discrete-device";
    let finding = Trial::of(RULE, Sandbox::on_mock()).finds(
        "table",
        "advice",
        "has CL_MEM_ALLOC_HOST_PTR, but mock device has memory of its own",
    );
    // The mock driver moves a byte in a nanosecond, and its ten launches take less than that.
    assert_eq!(finding["count"], 9);
    assert!(number(&finding["saving_ns"]) <= 655_360);
    assert_eq!(json!(Trial::on_pocl(RULE).run(&["table"])), json!([]));
}

#[test]
fn device_idle() {
    let finding = Trial::of("device-idle", Sandbox::on_mock()).finds(
        "host work",
        "advice",
        "mock device sat idle for",
    );
    assert!(finding["count"] == 4 && number(&finding["saving_ns"]) >= 240_000_000, "{finding:#}");
}
