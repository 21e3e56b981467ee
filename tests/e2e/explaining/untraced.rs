//! Verdicts describe the untraced run, on a mock with a GPU's prices: a launch takes 6 µs, and timing it
//! more than as much again.

use super::*;

const TIMINGS: [&str; 3] = ["all", "auto", "sampled"];

fn on_a_gpu(timing: &str) -> Sandbox {
    let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", "gpu-prices,nvidia");
    sandbox.with("CLTRACE_DEVICE_TIMING", timing)
}

#[test]
fn the_path_the_busy_share_and_the_predictions_are_those_of_the_untraced_run() {
    for timing in TIMINGS {
        let sandbox = on_a_gpu(timing);
        for (kernel_ns, bound_by) in [(2000, "call"), (8000, "kernel")] {
            let case = format!("launches {kernel_ns}");
            let (untraced, traced) = (run(&sandbox, &case, false), run(&sandbox, &case, true));
            let told = read(&sandbox, "explain");
            let of = |kind: &str| sum(&told["critical_path"], |it| it["kind"] == kind);
            assert_eq!(told["bound_by"], bound_by, "{timing}: {told:#}");
            assert_near(number(&told["untraced_ns"]), untraced, 0.05);
            assert_near(of("tracer"), traced - untraced, 0.2);
            assert!(of("latency") + of("untimed") < untraced / 20, "{timing}: {told:#}");
            let steady =
                told["phases"].as_array().unwrap().iter().find(|it| it["kind"] == "steady");
            let busy = steady.unwrap()["busy_share"].as_f64().unwrap() * untraced as f64;
            assert_near(busy as u64, 4000 * kernel_ns, 0.05);

            let faster = run(&sandbox, &format!("launches {}", kernel_ns / 2), false);
            let predicted = read(&sandbox, "explain --what-if kernel:*=0.5");
            assert_near(number(&predicted["untraced_ns"]), faster, 0.05);
        }
    }
}

#[test]
fn estimates_that_timing_made_too_long_are_fitted_between_the_waits() {
    let sandbox = on_a_gpu("sampled").with("MOCK_PRICES", "timed=2000");
    run(&sandbox, "launches 8000", true);
    let path = read(&sandbox, "explain")["critical_path"].take();
    let of = |name: &str| sum(&path, |it| it["kind"] == "kernel" && it["name"] == name);
    assert_near(of("slow"), 1000 * 20_000, 0.05);
    assert_near(of("quick"), 3000 * 4000, 0.05);
}

#[test]
fn a_launch_costs_what_it_does_untraced_and_only_the_host_leaves_a_device_idle() {
    for timing in TIMINGS {
        let sandbox = on_a_gpu(timing).with("MOCK_PRICES", "query=3000");
        let messages = |case: &str, rule: &str| {
            run(&sandbox, case, true);
            let found = sandbox.findings().into_iter().filter(|it| it["rule"] == rule);
            found.map(|it| it["message"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
        };
        let small = messages("launches 2000", "small-launch");
        assert!(small.iter().any(|it| it.contains(" costs 6.")), "{timing}: {small:?}");
        assert_eq!(messages("launches 8000", "device-idle"), [""; 0], "{timing}");
        assert_eq!(messages("launches 8000 3000", "device-idle").len(), 1, "{timing}");
    }
}
