//! `cltrace sanitize` checks every launch that it can, changes nothing else, and says what it could not check.

use crate::support::*;
use collector::format::contents::Fact;
use model::{Contents, Trace};
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Stdio};
use terminal::Progress;

const DEFAULTS: &str = "out-of-bounds, misaligned, read-only, divergence";

fn sanitize(sandbox: &Sandbox, flags: &[&str], argv: &[&str]) -> Command {
    sandbox.cltrace(&[&["sanitize", "-o", TRACE], flags, &["--"], argv].concat())
}

/// Runs a case of programs/sanitized.c.
fn run(sandbox: &Sandbox, flags: &[&str], case: &[&str]) -> Outcome {
    sanitize(sandbox, flags, &[&[&program("sanitized")[..]], case].concat()).outcome()
}

fn last_line(outcome: &Outcome) -> String {
    outcome.stderr().lines().last().unwrap().strip_prefix("cltrace: ").unwrap().into()
}

/// These keys of each finding within a kernel.
fn faults(sandbox: &Sandbox, keys: &[&str]) -> Value {
    let all = sandbox.findings().into_iter().filter(|it| it["kernel"].is_string());
    all.map(|it| Value::from_iter(keys.iter().map(|&key| it[key].clone()))).collect()
}

fn coverage(sandbox: &Sandbox) -> Value {
    let printed = sandbox.cltrace(&["check", "--json", TRACE]).outcome().stdout();
    serde_json::from_str::<Value>(&printed).unwrap()["sanitized"].clone()
}

/// The second number in each input of the one captured launch.
fn captured_inputs(sandbox: &Sandbox) -> Vec<i32> {
    let trace = Trace::open(&[sandbox.path(TRACE)], &[], &Progress::hidden()).unwrap();
    let [notes, mut pieces] = [(); 2].map(|()| Contents::of(&trace.processes[0]).unwrap());
    let inputs = notes.calls().flat_map(|it| it.1).filter_map(|fact| match fact {
        Fact::Input(_, content) => Some(pieces.bytes(content).unwrap()),
        _ => None,
    });
    inputs.map(|it| i32::from_le_bytes(it.as_chunks().0[1])).collect()
}

#[test]
fn a_fault_is_shown_once_with_both_lines_and_its_launch_is_captured() {
    let sandbox = Sandbox::on_pocl();
    let outcome = run(&sandbox, &[], &["steps", "1"]);
    let launch = marked("programs/sanitized.c", "launch");
    outcome
        .says("   --> program1.cl:2 in put\n    2 | to[at] = value;\n        from program1.cl:6 in shift\n")
        .says(&format!("= in: launch 3 of `shift`, work-item (63, 0, 0)\n   --> {launch} in launch\n"))
        .says("cltrace replay t.cltrace --launch shift:3 --step --work-item 63,0,0 --line program1.cl:2\n");
    assert_eq!(outcome.stderr().matches("= in: launch").count(), 1);
    assert_eq!(
        (outcome.status(), last_line(&outcome)),
        (1, format!("checked 5 launches for {DEFAULTS}"))
    );
    let keys =
        ["rule", "kernel", "launch", "kernel_location", "work_item", "memory", "index", "length"];
    assert_eq!(
        faults(&sandbox, &keys),
        json!([["out-of-bounds", "shift", 3, "program1.cl:2", [63, 0, 0], "to", 64, 64]])
    );
    assert_eq!(faults(&sandbox, &["count", "location"]), json!([[2, launch]]));
    assert_eq!(captured_inputs(&sandbox), [2, 1]);

    let replayed = sandbox.cltrace(&["replay", TRACE, "--sanitize"]).outcome();
    assert!(
        replayed.status() == 1 && replayed.stdout().contains("program1.cl:2, work-item (63,0,0)"),
        "{}",
        replayed.stdout()
    );
    let replayed = sandbox.cltrace(&["replay", TRACE, "--sanitize", "--json"]).outcome().stdout();
    assert_eq!(
        serde_json::from_str::<Value>(&replayed).unwrap()["launches"][0]["location"],
        launch
    );
    sandbox.cltrace(&["check", TRACE, "--suppress", "out-of-bounds:program1.cl:2"]).ok();
    sandbox.cltrace(&["report", TRACE, "-o", "page.html"]).ok();
    assert!(sandbox.summary()["caveats"].to_string().contains("the kernels ran with checks"));
}

#[test]
fn held_and_out_of_order_launches_are_checked_and_captured_too() {
    for (sandbox, case) in [
        (Sandbox::on_pocl(), "held"),
        (Sandbox::on_pocl().with("OUT_OF_ORDER", "1"), "steps"),
        (Sandbox::on_intel().with("OUT_OF_ORDER", "1"), "held"),
    ] {
        assert_eq!(run(&sandbox, &[], &[case, "1"]).status(), 1);
        assert_eq!(faults(&sandbox, &["launch", "count", "captured"]), json!([[3, 2, true]]));
        assert_eq!(captured_inputs(&sandbox), [2, 1]);
    }
}

#[test]
fn the_results_of_a_held_launch_are_read_only_once_it_has_ended() {
    let sandbox = Sandbox::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "4");
    run(&sandbox, &[], &["dawdles"]);
    assert_eq!(faults(&sandbox, &["kernel", "index"]), json!([["slow", 64]]));
}

#[test]
fn the_application_cannot_tell() {
    for sandbox in [Sandbox::on_pocl(), Sandbox::on_intel()] {
        let plain = sandbox.command(&[&program("sanitized"), "observes"]).ok().stdout();
        let outcome = run(&sandbox, &["--checks", "all"], &["observes"]);
        assert_eq!(outcome.stdout(), plain);
        assert_eq!(faults(&sandbox, &["message"]), json!([]));
        assert_eq!(coverage(&sandbox)["unchecked"], json!([]));
    }
}

#[test]
fn callbacks_user_events_and_kernels_that_wait_for_the_host_go_on() {
    let (sandbox, app) = (Sandbox::on_pocl(), program("hard_to_capture"));
    let argv = [
        &app,
        "late-callback",
        "callbacks",
        "locks",
        "frees",
        "blocks",
        "gates",
        "blocks-beside",
        "spin",
    ];
    let outcome = sanitize(&sandbox, &[], &argv).outcome();
    assert_eq!(outcome.stdout(), sandbox.command(&argv).ok().stdout());
    let unchecked = &coverage(&sandbox)["unchecked"];
    assert_eq!(unchecked.as_array().unwrap().len(), 1, "{unchecked}");
    assert_eq!(unchecked[0]["reason"], "it may wait for the host, through SVM atomics");
}

#[test]
fn threads_and_child_processes_are_checked() {
    let (sandbox, app) = (Sandbox::on_pocl(), program("sanitized"));
    let script = format!("{app} threads & {app} steps 0; wait; exit 7");
    let outcome = sanitize(&sandbox, &[], &["sh", "-c", &script]).outcome();
    assert_eq!(
        (outcome.status(), last_line(&outcome)),
        (7, format!("checked 105 launches for {DEFAULTS}"))
    );
    assert_eq!(faults(&sandbox, &["rule", "count"]), json!([["out-of-bounds", 25]]));
}

#[test]
fn a_fault_is_shown_at_once_and_a_dead_cltrace_holds_nothing_up() {
    let sandbox = Sandbox::on_pocl();
    let mut command = sanitize(&sandbox, &[], &[&program("sanitized"), "pauses", "1"]);
    let mut cltrace = command.env("TMPDIR", sandbox.path("")).stdin(Stdio::piped()).start();
    let mut stdin = cltrace.stdin.take().unwrap();
    cltrace.kill().unwrap();
    cltrace.wait().unwrap();
    stdin.write_all(b"\n").unwrap();
    let outcome = Outcome(cltrace.wait_with_output().unwrap());
    assert_eq!(outcome.says("error[out-of-bounds]").stdout(), "5 5\n");
    assert_eq!(faults(&sandbox, &["launch"]), json!([[3]]));
}

#[test]
fn flags_choose_the_checks_and_the_launches() {
    let sandbox = Sandbox::on_pocl();
    let outcome = run(&sandbox, &["--kernel", "sh*:1-2", "--checks", "NaN"], &["steps", "0"]);
    let unchecked = "not checked: 3 launches of `shift` (--kernel does not select it)";
    assert_eq!(
        last_line(&outcome),
        format!("checked 2 of 5 launches for {DEFAULTS}, nan; {unchecked}")
    );
    assert_eq!((outcome.status(), &outcome.stdout()[..]), (0, "5 5\n"));

    let outcome = run(&sandbox, &["--checks", "out-of-bounds", "--no-capture"], &["steps", "1"]);
    outcome.says("add --capture shift:3 to the command");
    assert_eq!(last_line(&outcome), "checked 5 launches for out-of-bounds");
    run(&sandbox, &["--capture", "shift:5"], &["steps", "1"])
        .says("captured launch 5")
        .says("captured launch 3");

    run(&sandbox, &["--skip", "other,shift:3-"], &["steps", "1"])
        .says("3 launches of `shift` (--skip names it)");
    run(&sandbox, &["--checks", "bounds"], &["steps"]).says("\"bounds\" is no check; choose from");
    sanitize(&sandbox, &["--keep-last", "8"], &["true"]).refuses(2, "cannot have keep-last");
    assert_eq!(last_line(&sanitize(&sandbox, &[], &["true"]).ok()), "no launch was checked");
}

#[test]
fn each_way_of_writing_memory_is_followed_to_the_element() {
    let sandbox = Sandbox::on_pocl();
    for how in ["write", "fill", "rect", "map", "kernel", "copy", "sub-buffer", "svm"] {
        for (missing, expected) in
            [("0", json!([])), ("1", json!([["uninitialised", "from", 63, 1]]))]
        {
            run(&sandbox, &["--checks", "uninitialised"], &["writes", how, missing]);
            assert_eq!(faults(&sandbox, &["rule", "memory", "index", "count"]), expected, "{how}");
        }
    }
    // What an unchecked kernel writes cannot be known.
    let outcome = run(
        &sandbox,
        &["--checks", "uninitialised", "--kernel", "shift:2"],
        &["writes", "kernel", "0"],
    );
    assert_eq!((outcome.status(), coverage(&sandbox)["checked_launches"].as_u64()), (0, Some(1)));
}

#[test]
fn a_whole_run_is_checked_in_its_replay() {
    let sandbox = Sandbox::on_pocl();
    for (missing, status, conclusion) in
        [("0", 0, "no fault in 2 launches"), ("1", 1, "FAULT: first in shift:2")]
    {
        let argv = [&program("sanitized"), "writes", "copy", missing];
        sandbox.traced(&argv).env("CLTRACE_CAPTURE_ALL", "on").ok();
        let outcome = sandbox.cltrace(&["replay", TRACE, "--all", "--sanitize"]).outcome();
        assert_eq!(outcome.status(), status, "{}{}", outcome.stdout(), outcome.stderr());
        assert!(
            outcome.stdout().lines().last().unwrap().starts_with(conclusion),
            "{}",
            outcome.stdout()
        );
    }
}

#[test]
fn a_pointer_into_an_allocation_has_the_bounds_of_the_allocation() {
    for (sandbox, kind) in [(Sandbox::on_pocl(), "svm"), (Sandbox::on_intel(), "usm")] {
        for (by, status) in [("-8", 0), ("1", 1), ("-9", 1)] {
            let outcome = run(&sandbox, &[], &["shared", kind, by]);
            assert_eq!(outcome.status(), status, "{kind} {by}: {}", outcome.stderr());
        }
        assert_eq!(
            faults(&sandbox, &["memory", "work_item", "count"]),
            json!([["to", [0, 0, 0], 1]])
        );
    }
}

#[test]
fn headers_are_those_of_the_build() {
    let sandbox = Sandbox::on_pocl();
    assert_eq!(run(&sandbox, &[], &["includes"]).stdout(), "7 7\n");
    assert_eq!(faults(&sandbox, &["kernel_location"]), json!([["put.h:2"]]));
    let replayed = sandbox.cltrace(&["replay", TRACE, "--sanitize"]).outcome().stdout();
    assert!(
        replayed.contains("--> put.h:2") && replayed.contains("from program2.cl:2"),
        "{replayed}"
    );
}

#[test]
fn a_kernel_that_needs_the_rest_of_its_program_is_not_rewritten() {
    let sandbox = Sandbox::on_pocl();
    assert!(run(&sandbox, &[], &["links"]).stdout().ends_with("\n9 0\n"));
    assert_eq!(faults(&sandbox, &["kernel_location"]), json!([["program3.cl:2"]]));
    let unchecked = &coverage(&sandbox)["unchecked"][0];
    assert_eq!(json!([unchecked["kernel"], unchecked["launches"]]), json!(["remote", 5]));
    assert!(unchecked["reason"].as_str().unwrap().contains("put"), "{unchecked}");

    let outcome = run(&Sandbox::on_intel(), &[], &["counts"]);
    assert_eq!(outcome.says("checked 0 of 10 launches").says("total").stdout(), "0 0\n320 320\n");
}

#[test]
fn a_binary_leads_to_its_source_or_else_gets_guard_zones() {
    let (sandbox, app) = (Sandbox::on_pocl().with("BINARY", "cache"), program("sanitized"));
    sanitize(&sandbox, &[], &["sh", "-c", &format!("{app} steps 0; {app} steps 1")]).outcome();
    assert_eq!(faults(&sandbox, &["kernel_location"]), json!([["program1.cl:2"]]));
    // The cache has the binary of the application's own program.
    assert_eq!(sandbox.command(&[&app, "steps", "0"]).ok().stdout(), "5 5\n");

    let outcome = run(&sandbox, &[], &["steps", "0"]);
    outcome.says("checked 0 of 5 launches").says("apart from guard zones: 5 launches of `shift` (the application made program#1 from a binary");
    assert_eq!((outcome.status(), &outcome.stdout()[..]), (0, "5 5\n"));
    let keys = ["launch", "memory", "index", "length", "kernel_location"];
    for (by, byte) in [("2", 256), ("-2", -8)] {
        assert_eq!(run(&sandbox, &[], &["steps", by]).status(), 1);
        assert_eq!(faults(&sandbox, &keys), json!([[3, "argument 1", byte, 256, null]]));
        assert_eq!(captured_inputs(&sandbox), [2, 1]);
    }

    assert_eq!(run(&sandbox, &[], &["protects"]).says("apart from guard zones").stdout(), "1 1\n");

    let sandbox = Sandbox::on_intel().with("BINARY", "cache");
    sandbox.command(&[&app, "steps", "0"]).ok();
    for (by, expected) in [("0", json!([])), ("1", json!([[256]])), ("-9", json!([[-4]]))] {
        run(&sandbox, &[], &["shared", "usm", by]);
        assert_eq!(faults(&sandbox, &["index"]), expected);
    }
}

#[test]
fn caches_are_bypassed_and_left_as_they_are() {
    let sandbox = Sandbox::on_pocl();
    for file in ["home/hashcat/kernels/old", "home/hashcat/other", "home/third"] {
        sandbox.write(file, "");
    }
    let script = "echo $PYOPENCL_NO_CACHE $CCACHE; cd $XDG_CACHE_HOME; echo third hashcat/*; mkdir hashcat/kernels hashcat/new; touch fourth";
    let mut command = sanitize(&sandbox, &[], &["sh", "-c", script, "hashcat"]);
    command.env("XDG_CACHE_HOME", sandbox.path("home")).env("CCACHE", "own");
    assert_eq!(command.ok().stdout(), "1 own\nthird hashcat/other\n");
    let listing =
        sandbox.command(&["sh", "-c", "cd home; echo * hashcat/* hashcat/kernels/*"]).ok().stdout();
    assert_eq!(
        listing,
        "cltrace fourth hashcat third hashcat/kernels hashcat/new hashcat/other hashcat/kernels/old\n"
    );

    let mut other =
        sanitize(&sandbox, &[], &["sh", "-c", "echo $XDG_CACHE_HOME", "darktable_photos"]);
    assert_eq!(other.ok().stdout().trim_end(), text(cache()));
}

#[test]
fn a_run_on_a_server_is_checked_there() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    let outcome = run(&here, &["--remote", "server", "--ssh", &server.ssh], &["steps", "1"]);
    outcome.says("= in: launch 3 of `shift`");
    assert_eq!(
        (outcome.status(), last_line(&outcome)),
        (1, format!("checked 5 launches for {DEFAULTS}"))
    );
}

/// The application with the layer programs/refuses_checks.c, which makes the driver fail on checked kernels.
fn with_limits(sandbox: &Sandbox, limit: &str, case: &[&str]) -> Outcome {
    let driver = compile("librefusing.so", &["programs/refuses_checks.c"], &["-shared", "-fPIC"]);
    let app = program("sanitized");
    let argv = [&[&app[..]], case].concat();
    sanitize(sandbox, &["--checks", "all"], &argv)
        .env("OPENCL_LAYERS", driver)
        .env("LIMIT", limit)
        .outcome()
}

#[test]
fn a_kernel_that_the_driver_refuses_gets_fewer_checks_and_then_guard_zones() {
    let sandbox = Sandbox::on_pocl();
    with_limits(&sandbox, "arguments 4", &["steps", "1"]).says(
        "only in part: 5 launches of `shift` (no check for uninitialised, data-race: the kernel with checks is too large",
    );
    assert_eq!(
        faults(&sandbox, &["kernel_location", "launch", "count"]),
        json!([["program1.cl:2", 3, 2]])
    );

    let outcome = with_limits(&sandbox, "arguments 3", &["steps", "0"]);
    outcome.says("checked 0 of 5 launches").says("apart from guard zones: 5 launches of `shift`");
    assert_eq!((outcome.status(), &outcome.stdout()[..]), (0, "5 5\n"));
    assert_eq!(
        with_limits(&sandbox, "arguments 3", &["held", "0"])
            .says("; not checked: 5 launches")
            .stdout(),
        "5 5\n"
    );

    with_limits(&sandbox, "crash", &["steps", "0"])
        .says("was building `shift` with checks")
        .says("--skip shift");
}
