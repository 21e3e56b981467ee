//! The mock driver's virtual clock, on which the tests of times stand.

use crate::support::*;

/// Five rounds of 61 s, and the 2 s for which the last thread queues in the first round.
const TRUE_NS: u64 = 307_000_000_000;

fn printed(command: &mut std::process::Command) -> u64 {
    command.ok().stdout().trim().parse().unwrap()
}

#[test]
fn the_application_and_the_trace_have_the_true_times() {
    let sandbox = Sandbox::on_mock().with_virtual_clock();
    let took = printed(&mut sandbox.traced(&[&program("takes_turns")]));
    let summary = sandbox.summary();
    for time in [took, number(&summary["wall_ns"])] {
        assert!((TRUE_NS..TRUE_NS + 20_000).contains(&time), "{time}");
    }
    assert_eq!(summary["kernels"][0]["total_ns"], 15_000_000_000u64);
    sandbox.dump().assert_whole();
}

#[test]
fn a_price_can_be_set() {
    let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", "gpu-prices,nvidia");
    let took =
        |prices| printed(sandbox.command(&[program("takes_turns")]).env("MOCK_PRICES", prices));
    assert_eq!(took("") - took("event=0"), 5 * 1500);
    assert_eq!(took("enqueue=7000,event=3500") - took(""), 5 * 3000);
}
