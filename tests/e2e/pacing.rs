//! `--device-timing auto`, and the estimate of what timing costs, with a GPU's prices on the virtual clock.

use crate::device_timing::{commands, reasons};
use crate::support::*;
use serde_json::{Value, json};

fn gpu(faults: &str) -> Sandbox {
    Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", &format!("gpu-prices,{faults}"))
}

/// One run of `paces`.
struct Loop {
    /// The nanoseconds of its loop.
    took: f64,
    summary: Value,
}

fn printed(command: &mut std::process::Command) -> f64 {
    command.ok().stdout().trim().parse().unwrap()
}

fn untraced(sandbox: &Sandbox, args: &[&str]) -> f64 {
    printed(sandbox.command(&[&program("paces")]).args(args))
}

/// Without a mode it has the default.
fn traced(sandbox: &Sandbox, mode: Option<&str>, args: &[&str]) -> Loop {
    let mut command = sandbox.preloaded(&[&program("paces")]);
    command.args(args).env_remove("CLTRACE_DEVICE_TIMING");
    let took = printed(command.envs(mode.map(|mode| ("CLTRACE_DEVICE_TIMING", mode))));
    Loop { took, summary: sandbox.summary() }
}

impl Loop {
    fn kernel(&self, name: &str) -> &Value {
        self.summary["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["kernel"] == name)
            .unwrap()
    }

    fn timed_share(&self) -> f64 {
        number(&self.summary["devices"][0]["timed"]) as f64
            / number(&self.summary["commands"]) as f64
    }

    fn says(&self, words: &str) -> bool {
        self.summary["caveats"].to_string().contains(words)
    }
}

fn assert_near(figure: &Value, truth: f64, share: f64) {
    assert!((number(figure) as f64 - truth).abs() <= share * truth, "{figure} is not {truth}");
}

#[test]
fn by_default_a_launch_bound_program_keeps_its_pace_and_its_totals() {
    let (sandbox, args) = (gpu(""), ["5000", "1024", "mixed"]);
    let (truth, all) = (untraced(&sandbox, &args), traced(&sandbox, Some("all"), &args));
    let auto = traced(&sandbox, None, &args);
    // Recording the calls takes 1.6%, and the first thousand commands 2%.
    assert!(all.took > 1.8 * truth && auto.took < 1.07 * truth, "{} {}", auto.took, truth);
    assert_eq!(auto.summary["commands"], all.summary["commands"]);
    for name in ["tiny", "growing"] {
        assert_eq!(auto.kernel(name)["estimated"], true);
        assert_near(
            &auto.kernel(name)["total_ns"],
            number(&all.kernel(name)["total_ns"]) as f64,
            0.1,
        );
    }
    for name in ["slow", "rare", "late"] {
        let [auto, all] = [&auto, &all].map(|run| run.kernel(name));
        assert_eq!(
            (&auto["estimated"], &auto["total_ns"]),
            (&json!(false), &all["total_ns"]),
            "{name}"
        );
    }
    assert_near(&auto.summary["transfers"][0]["total_ns"], 5000.0 * 4.0, 0.01);
    assert!(auto.says("only some commands were timed, at a measured cost of"));
    let off = traced(&sandbox, Some("off"), &args);
    assert_near(&auto.summary["timing_overhead_ns"], auto.took - off.took, 0.2);
}

#[test]
fn whole_steps_are_timed_all_through_the_run_and_the_others_are_estimated() {
    let sandbox = gpu("");
    let run = traced(&sandbox, None, &["3000", "1024"]);
    let dump = sandbox.dump();
    let all = commands(&dump);
    let is_timed = |command: &&Value| command["reason"].is_null();
    for third in all.chunks(9000) {
        assert!(third.chunks(9).filter(|step| step.iter().all(is_timed)).count() >= 4);
    }
    assert!(all[..1000].iter().all(is_timed));
    assert!(all.iter().all(|command| is_timed(command) == command["estimated_ns"].is_null()));
    let time = |command: &&Value| match command["estimated_ns"].as_u64() {
        Some(estimate) => estimate,
        None => crate::device_timing::duration(command),
    };
    assert_eq!(run.summary["devices"][0]["busy_ns"], all.iter().map(time).sum::<u64>());
}

#[test]
fn it_keeps_the_pace_of_a_program_that_has_its_own_events_or_never_waits() {
    for (habit, most) in [("events", 1.08), ("never-waits", 1.13)] {
        let (sandbox, args) = (gpu("nvidia"), ["5000", "1024", habit]);
        let (truth, auto) = (untraced(&sandbox, &args), traced(&sandbox, None, &args));
        assert!(auto.took < most * truth, "{habit}: {} {truth}", auto.took);
        assert_near(&auto.kernel("tiny")["total_ns"], 5000.0 * (8.0 * 1024.0 + 28.0 * 64.0), 0.02);
        assert_eq!(auto.summary["untimed"].as_object().unwrap().len(), 1, "{habit}");
    }
}

#[test]
fn long_kernels_are_all_timed_and_so_is_everything_on_a_cpu() {
    for habit in ["waits", "never-waits"] {
        let run = traced(&gpu(""), None, &["400", "600000", habit]);
        assert_eq!((run.timed_share(), run.says("only some")), (1.0, false), "{habit}");
    }
    assert_eq!(traced(&Sandbox::on_pocl(), None, &["400", "1"]).timed_share(), 1.0);
}

#[test]
fn where_events_turn_out_to_be_cheap_only_the_measurement_leaves_any_out() {
    let free = gpu("nvidia").with("MOCK_PRICES", "event=0,profiled=0,query=5,early-query=5");
    assert!(traced(&free, None, &["2000", "1024"]).timed_share() > 0.98);
    // The host's cost is hidden behind a busy device, unless the device has a cost of its own.
    let args = ["1000", "100000"];
    assert!(traced(&gpu(""), None, &args).timed_share() > 0.98);
    let dear = gpu("").with("MOCK_PRICES", "timed=15000");
    assert!(traced(&dear, None, &args).timed_share() < 0.35);
}

#[test]
fn with_all_the_cost_is_estimated_within_a_fifth_or_said_to_be_unknown() {
    for habit in ["waits", "events"] {
        let (sandbox, args) = (gpu("nvidia"), ["500", "1024", habit]);
        let (truth, all) = (untraced(&sandbox, &args), traced(&sandbox, Some("all"), &args));
        assert_near(&all.summary["timing_overhead_ns"], all.took - truth, 0.2);
        assert!(all.says("timing every command probably slowed this run by about"));
    }
    assert!(traced(&gpu("amd"), Some("all"), &["500", "1024"]).says("events cost cannot be told"));
}

#[test]
fn the_gate_judges_estimated_totals() {
    let sandbox = gpu("");
    for (name, size) in [("old", "1024"), ("same", "1024"), ("slower", "3000")] {
        assert!(traced(&sandbox, None, &["1000", size]).timed_share() < 0.5);
        sandbox.write(name, sandbox.read(TRACE));
    }
    let gate =
        |new| sandbox.cltrace(&["diff", "old", new, "--fail-over", "10", "--fail-on", "kernel"]);
    assert!(gate("same").ok().stdout().contains("device times are estimates"));
    assert_eq!(gate("slower").output().unwrap().status.code(), Some(1));
}

#[test]
fn where_a_query_waits_for_its_command_no_enqueue_makes_one() {
    let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", "rusticl");
    assert!(printed(&mut sandbox.traced(&[&program("enqueues_meanwhile")])) < 10.0);
    assert_eq!(reasons(&sandbox.dump()), [None; 6]);
}

#[test]
fn a_kernel_that_is_made_again_has_the_needs_of_its_build() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("remakes_kernels")]).ok();
    let dump = sandbox.dump();
    let needs = commands(&dump).into_iter().map(|launch| number(&launch["local_memory_bytes"]));
    assert_eq!(needs.collect::<Vec<_>>(), [1024, 1024, 2048, 2048]);
}

/// The blocks are one from before the library's constructor, a later one, and one across two pages.
#[test]
fn pointers_into_the_main_heap_are_checked_without_a_system_call() {
    let probes = Sandbox::on_mock().traced(&[&program("counts_probes")]).ok().stdout();
    assert_eq!(probes, "0\n0\n0\n");
}
