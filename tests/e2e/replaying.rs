//! `run --capture` and `replay`, on PoCL and in Oclgrind.

use crate::support::*;
use crate::whole_runs::{assert_ends_with, reproduced};
use serde_json::{Value, json};

/// Captures a launch of programs/hard_launches.c, and asserts that the program notices nothing.
fn captured(case: &str, kernel: &str) -> Sandbox {
    let (sandbox, argv) = (Sandbox::on_pocl(), [&program("hard_launches")[..], case, kernel]);
    let plain = sandbox.command(&argv).outcome();
    let traced = sandbox.traced(&argv).env("CLTRACE_CAPTURE", kernel).outcome();
    assert_eq!(traced.status(), plain.status(), "{}", traced.stderr());
    assert!(["racy", "unwritten"].contains(&kernel) || traced.stdout() == plain.stdout());
    sandbox
}

/// The exit status, and the only launch.
#[track_caller]
fn replay(sandbox: &Sandbox, flags: &[&str]) -> (i32, Value) {
    let outcome = sandbox.cltrace(&[&["replay", "--json", TRACE], flags].concat()).outcome();
    let all: Value = serde_json::from_slice(&outcome.0.stdout).unwrap();
    assert_eq!(all["launches"].as_array().unwrap().len(), 1, "{}", outcome.stderr());
    (outcome.status(), all["launches"][0].clone())
}

#[track_caller]
fn assert_equal((status, launch): (i32, Value)) {
    let outputs = launch["outputs"].as_array().unwrap();
    assert!(status == 0 && outputs.iter().any(|it| it["was_written"] == true), "{launch:#}");
    assert!(outputs.iter().all(|it| it["differing"] == 0), "{launch:#}");
}

/// The trace alone, where Oclgrind is the only device.
fn elsewhere(sandbox: &Sandbox) -> Sandbox {
    let other =
        Sandbox::on_pocl().with("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so");
    other.write(TRACE, sandbox.read(TRACE));
    other
}

fn histogram(launches: &str) -> Sandbox {
    let sandbox = Sandbox::on_pocl();
    let run =
        sandbox.cltrace(&["run", "--capture", launches, "-o", TRACE, &program("histogram")]).ok();
    assert!(run.stdout().ends_with("bins: 100 120 130 130\n"), "{}", run.stdout());
    run.says("captured launch 2 of kernel `tally`, with 80 B of memory");
    sandbox
}

#[test]
fn atomics_printf_and_deleted_headers_replay_on_another_device() {
    let sandbox = histogram("tally:2");
    assert_eq!(sandbox.files(), [TRACE]);
    let (status, launch) = replay(&sandbox, &["--repeat", "4"]);
    assert_eq!(
        json!([
            launch["location"],
            launch["outputs"][1]["memory"],
            launch["outputs"][1]["type"],
            launch["times_ns"].as_array().unwrap().len()
        ]),
        json!([marked("programs/histogram.c", "the launch"), "buffer#2 (bins)", "int", 4])
    );
    assert_equal((status, launch));
    let shown = elsewhere(&sandbox).cltrace(&["replay", TRACE]).ok().stdout();
    assert_eq!(shown.matches("item 5 is in bin 3\n").count(), 1, "{shown}");
    assert!(
        shown.contains("replayed on Oclgrind Simulator, over 16 in groups of 4")
            && shown.contains("buffer#2 (bins): equal"),
        "{shown}"
    );
    // The tracer's reads are no calls of the application's.
    assert_eq!(sandbox.dump().assert_whole().calls("clEnqueueReadBuffer").len(), 2);
}

#[test]
fn images_samplers_aliases_and_shared_memory_replay_on_another_device() {
    for (case, kernel) in [
        ("plain", "sample"),
        ("sealed", "add"),
        ("aliased", "through"),
        ("shared", "add"),
        ("linked", "add"),
        ("refused", "add"),
    ] {
        let sandbox = captured(case, kernel);
        assert_equal(replay(&sandbox, &[]));
        assert_equal(replay(&elsewhere(&sandbox), &[]));
    }
}

/// NVIDIA's driver loses writes to sub-buffers that overlap.
#[test]
fn buffers_that_overlap_get_their_inputs_through_their_parent() {
    let sandbox = captured("aliased", "through");
    let (status, launch) = replay(&sandbox, &["--sanitize"]);
    assert_eq!(json!([status, launch["faults"]]), json!([0, []]));
    sandbox.write(
        "wild.cl",
        "kernel void through(global int *whole, global int *part) { whole[-3] = 7; }",
    );
    let access = &replay(&sandbox, &["--sanitize", "--source", "wild.cl"]).1["faults"][0]["access"];
    assert_eq!(
        json!([access["argument"], access["index"], access["size"]]),
        json!(["whole", -3, 512])
    );
    assert_ends_with(&reproduced(&sandbox, &[]), 0, "all equal");
    let main = String::from_utf8(sandbox.read("out/main.c")).unwrap();
    let first_operands = |function: &str| -> Vec<_> {
        main.split(function).skip(1).map(|rest| rest.split(',').next().unwrap()).collect()
    };
    let parents = first_operands("clCreateSubBuffer(");
    assert_eq!(
        (parents.len(), first_operands("clEnqueueWriteBuffer(queue, ")),
        (2, parents),
        "{main}"
    );
}

/// The kernel crashes if its input is poisoned, so the run with poison in its output alone needs a new
/// interpreter. That one then builds both kernels.
#[test]
fn a_variant_is_still_tested_with_poison_after_a_crash_over_it() {
    let sandbox = captured("plain", "fragile");
    let source = sandbox.cltrace(&["replay", "--print-source", TRACE]).ok().stdout();
    sandbox.write("lazy.cl", source.replace("else out[ID] = ID;", ""));
    let (status, launch) = replay(&sandbox, &["--source", "lazy.cl"]);
    assert_eq!(
        json!([status, launch["crash"], launch["outputs"][1]["unwritten"]]),
        json!([1, null, 128])
    );
}

#[test]
fn the_tracer_reads_nothing_that_the_application_has_freed() {
    assert_equal(replay(&captured("freed", "add"), &[]));
    assert_equal(replay(&captured("stale", "number"), &[]));
}

#[test]
fn pointers_within_shared_memory_are_moved_with_it() {
    let sandbox = captured("pointers", "follow");
    assert_equal(replay(&sandbox, &[]));
    elsewhere(&sandbox)
        .cltrace(&["replay", TRACE])
        .refuses(2, "holds pointers to shared memory, and the device has no SVM");
}

#[test]
fn a_launch_behind_a_user_event_is_captured_when_it_runs() {
    let sandbox = captured("gated", "add");
    assert_equal(replay(&sandbox, &[]));
    sandbox.write(
        "edited.cl",
        "kernel void add(global const int *in, global int *out) { out[get_global_id(0)] = in[0]; }",
    );
    let first = replay(&sandbox, &["--source", "edited.cl"]).1["outputs"][1]["first"].clone();
    assert_eq!(json!([first["captured"], first["replayed"]]), json!(["1001", "1000"]));
}

#[test]
fn a_kernel_from_ffmpeg_replays_with_equal_output() {
    let (sandbox, argv) =
        (Sandbox::on_pocl(), crate::real_programs::FFMPEG.split_whitespace().collect::<Vec<_>>());
    let traced = sandbox.traced(&argv).env("CLTRACE_CAPTURE", "unsharp_local:4").ok();
    assert_eq!(traced.stdout(), sandbox.command(&argv).ok().stdout());
    assert_equal(replay(&sandbox, &[]));
}

#[test]
fn edits_make_a_tuning_loop() {
    let sandbox = captured("plain", "root");
    let (status, launch) = replay(&sandbox, &["--local", "32", "--options", "-cl-mad-enable"]);
    assert_eq!(
        json!([status, launch["local_size"], launch["outputs"][0]["type"]]),
        json!([0, [32], "float"])
    );

    let source = sandbox.cltrace(&["replay", "--print-source", TRACE]).ok().stdout();
    sandbox.write(
        "edited.cl",
        format!("\u{feff}{}", source.replace("2.0f);", "2.0f) * FACTOR;").replace('\n', "\r\n")),
    );
    let with = |factor: &str, flags: &[&str]| {
        replay(
            &sandbox,
            &[&["--source", "edited.cl", "--options", &format!("-DFACTOR={factor}")], flags]
                .concat(),
        )
    };
    // The first two are NaN, and the third is zero.
    let (status, launch) = with("1.5f", &[]);
    assert_eq!(
        json!([status, launch["outputs"][0]["differing"], launch["outputs"][0]["first"]]),
        json!([1, 253, {"element": 3, "lane": null, "captured": "1.0", "replayed": "1.5", "ulps": 1 << 22}])
    );
    assert_eq!(with("1.000001f", &[]).0, 0);
    assert_eq!(with("1.000001f", &["--tolerance", "0"]).0, 1);
    let broken = sandbox.cltrace(&["replay", TRACE, "--source", "edited.cl"]).outcome();
    assert_eq!(
        broken.says("its program does not build").says("undeclared identifier 'FACTOR'").status(),
        2
    );
}

#[test]
fn the_checks_and_the_simulator_name_each_fault_with_its_line() {
    for (case, kernel, kind, line, simulated) in [
        ("plain", "wild", "out-of-bounds", 10, "Invalid write of size 4 in global memory"),
        ("plain", "racy", "data-race", 12, "data race in global memory"),
        ("plain", "unwritten", "uninitialised", 14, "Uninitialized value written"),
        ("fresh", "add", "uninitialised", 2, "Uninitialized value written"),
    ] {
        let sandbox = captured(case, kernel);
        // Only the checks follow the source's own `#line`.
        for (mode, words, location) in [
            (
                "--sanitize",
                "",
                if line > 2 {
                    format!("generated.cl:{}", line + 491)
                } else {
                    format!("program2.cl:{line}")
                },
            ),
            ("--simulate", simulated, format!("program2.cl:{line}")),
        ] {
            let (status, launch) = replay(&sandbox, &[mode]);
            let fault = launch["faults"].as_array().unwrap().iter().find(|it| it["kind"] == kind);
            let fault = fault.unwrap_or_else(|| panic!("{mode}: {launch:#}"));
            assert_eq!(json!([status, fault["places"][0]["location"]]), json!([1, location]));
            assert!(
                fault["message"].as_str().unwrap().contains(words)
                    && fault["places"][0]["source"].as_str().unwrap().contains("out["),
                "{fault:#}"
            );
        }
    }
    let (tally, linked, sample) =
        (histogram("tally:2"), captured("linked", "add"), captured("plain", "sample"));
    let checked = [&tally, &sample].map(|it| (it, "--sanitize"));
    for (sandbox, mode) in
        [&tally, &linked, &sample].map(|it| (it, "--simulate")).into_iter().chain(checked)
    {
        let (status, launch) = replay(sandbox, &[mode]);
        assert_eq!(
            json!([status, launch["faults"], launch["caveats"]]),
            json!([0, [], []]),
            "{mode}: {launch:#}"
        );
    }
    let (status, launch) = replay(&linked, &["--sanitize"]);
    let why = "only guard zones were checked: it calls twice, which is in another part of a linked program";
    assert_eq!(json!([status, launch["not_judged"]]), json!([2, [why]]));
}

#[test]
fn sanitize_names_the_argument_that_an_access_goes_beyond() {
    let sandbox = captured("shared", "add");
    for (access, expected) in
        [("out[256]", json!(["out", 256, 256])), ("in[300]", json!(["in", 300, 256]))]
    {
        sandbox.write(
            "wild.cl",
            format!("kernel void add(global int *in, global int *out) {{ {access} = 1; }}"),
        );
        let found =
            &replay(&sandbox, &["--sanitize", "--source", "wild.cl"]).1["faults"][0]["access"];
        assert_eq!(json!([found["argument"], found["index"], found["size"]]), expected);
    }
}

#[test]
fn a_kernel_that_crashes_is_captured_and_crashes_only_the_replay() {
    let outcome = captured("plain", "wild").cltrace(&["replay", TRACE]).outcome();
    assert!(
        outcome.status() == 1
            && outcome.stdout().contains("ended with SIGSEGV while the kernel ran"),
        "{}",
        outcome.stdout()
    );
}

#[test]
fn step_shows_a_headers_lines_as_its_own() {
    let sandbox = elsewhere(&histogram("tally:2,tally:3"));
    sandbox.write("script", "break 5 if id == 16\r\n\r\nworkitem 5\r\nbreak bins.h:4\r\ncontinue\r\nprint value bin\r\nbacktrace\r\ndelete\r\ncontinue\r\nnext\r\nquit\r\n");
    let outcome = sandbox.cltrace(&["replay", "--step", "--commands", "script", TRACE]).ok();
    let shown = outcome.says("the first of 2 captured launches").stdout();
    for words in [
        "3\tkernel void tally(",
        "line 5 if id == 16: met by 0 of 16 work-items",
        "Breakpoint 2 hit at made/deep/bins.h:4 by work-item (5,0,0)\n",
        "made/deep/bins.h:4\t    return bin;\n",
        "value = 203\nbin = 3\n",
        ") at line 7\n",
        "item 5 is in bin 3\nThe kernel has finished",
    ] {
        assert!(shown.contains(words), "{words:?} is not in:\n{shown}");
    }
}

#[test]
fn step_enters_a_linked_program() {
    let sandbox = captured("linked", "add");
    sandbox.write("script", "workitem 21\nbreak program4.cl:3\ncontinue\nprint x\n");
    let shown = sandbox.cltrace(&["replay", "--step", "--commands", "script", TRACE]).ok().stdout();
    assert!(
        shown.contains("program4.cl:3\t    return 2 * x;\n") && shown.ends_with("x = 21\n"),
        "{shown}"
    );
}

#[test]
fn what_cannot_be_done_is_named() {
    let sandbox = captured("binary", "add");
    assert_equal(replay(&sandbox, &[]));
    sandbox
        .cltrace(&["replay", "--device", "9.9", TRACE])
        .refuses(2, "no device matches \"9.9\"; there are 0.0 (");
    sandbox
        .cltrace(&["replay", "--launch", "add:2", TRACE])
        .refuses(2, "has no such launch; it has add:1");
    sandbox
        .cltrace(&["replay", "--local", "4x4", TRACE])
        .refuses(2, "as many numbers as its global size, 256");

    let sandbox = captured("malloc", "add");
    sandbox.cltrace(&["replay", TRACE]).refuses(
        2,
        "argument 0 is a pointer to memory that is neither SVM nor USM, which cannot be captured",
    );
    let argv = [&program("hard_launches")[..], "plain", "add"];
    sandbox
        .traced(&argv)
        .env("CLTRACE_CAPTURE", "ad")
        .ok()
        .says("no launch matched --capture ad; the kernels were: add (1 launch)");
    sandbox.cltrace(&["replay", TRACE]).refuses(2, "has no captured launch");
    sandbox
        .traced(&argv)
        .env("CLTRACE_CAPTURE", "add:0")
        .refuses(2, "capture: \"0\" is not a launch's number");

    let sandbox = captured("plain", "add");
    sandbox
        .cltrace(&["replay", "--simulate", TRACE])
        .env("PATH", "/nowhere")
        .refuses(2, "Oclgrind is not installed");
    sandbox.write("alien.cl", "int vendors_own(int);\nkernel void add(global int *in, global int *out) { *out = vendors_own(1); }");
    for (mode, words) in
        [("--simulate", "Oclgrind cannot run this kernel"), ("--step", "does not build")]
    {
        let outcome = sandbox.cltrace(&["replay", mode, "--source", "alien.cl", TRACE]).outcome();
        assert_eq!(outcome.says(words).says("vendors_own").status(), 2, "{mode}");
    }
}
