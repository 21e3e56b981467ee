//! `replay`, `bisect` and a reproducer say "equal" only of what is, and blame only what they can prove.

use crate::support::*;
use crate::whole_runs::{SLIP, assert_ends_with, reproduced, verdict};
use serde_json::json;

fn recorded(sandbox: Sandbox, (setting, value): (&str, &str), args: &[&str]) -> Sandbox {
    sandbox.traced(&[&[&program("verdicts")[..]], args].concat()).env(setting, value).ok();
    sandbox
}

const WHOLE: (&str, &str) = ("CLTRACE_CAPTURE_ALL", "on");

/// A whole run, on a machine whose driver then gives other results.
fn slipped(args: &[&str]) -> Sandbox {
    recorded(Sandbox::on_pocl(), WHOLE, args).with(SLIP.0, SLIP.1)
}

fn run(sandbox: &Sandbox, args: &[&str]) -> Outcome {
    sandbox.cltrace(&[args, &[TRACE]].concat()).outcome()
}

/// Runs the reproducer that was written last, without `make`, which has an exit status of its own.
fn rerun(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Outcome {
    let mut command = sandbox.command(&[sandbox.path("out/reproduce")]);
    command.current_dir(sandbox.path("out")).envs(variables.iter().copied()).outcome()
}

const TOLERANT: (&str, &str) = ("TOLERANCE", "1e-5");

#[test]
fn the_sign_of_a_zero_and_the_bits_of_a_nan_are_differences() {
    let sandbox = slipped(&["zero", "2"]);
    let (status, found) = verdict(&sandbox, &["bisect"]);
    let (first, grown) = (&found["first_difference"], &found["first_beyond_tolerance"]);
    let minus_pi: f64 = (-std::f32::consts::PI).to_string().parse().unwrap();
    assert_eq!(
        json!([status, first["launch"], grown["launch"], grown["got"], found["nondeterministic"]]),
        json!([1, 1, 2, minus_pi, []])
    );
    assert_ends_with(&reproduced(&sandbox, &[]), 1, "DIFFERS: zero:1");
    assert_ends_with(&rerun(&sandbox, &[TOLERANT]), 1, "DIFFERS: zero:2");

    let sandbox = slipped(&["nans"]);
    assert_eq!(verdict(&sandbox, &["bisect"]).1["first_difference"]["got"], "NaN(0x7fc00001)");
    assert_ends_with(&run(&sandbox, &["replay", "--all"]), 0, "all equal within the tolerance");
}

#[test]
fn floats_that_travel_as_bytes_are_not_blamed_for_an_ulp() {
    let (status, found) = verdict(&slipped(&["cast"]), &["replay", "--all"]);
    let first = &found["first_difference"];
    assert_eq!(json!([status, first["type"], first["ulps"]]), json!([0, "float", 1]));

    let sandbox = slipped(&["moved"]);
    assert_ends_with(&run(&sandbox, &["replay", "--all"]), 2, "INCOMPLETE");
    assert_ends_with(&run(&sandbox, &["replay", "--launch", "moved"]), 2, "INCOMPLETE");
    assert_ends_with(
        &run(&sandbox, &["replay", "--all", "--type", "float"]),
        0,
        "all equal within",
    );
    assert_ends_with(&reproduced(&sandbox, &[]), 1, "DIFFERS");
    assert_ends_with(&rerun(&sandbox, &[TOLERANT]), 2, "INCOMPLETE");
    assert_ends_with(&rerun(&sandbox, &[TOLERANT, ("TYPE", "float")]), 0, "all equal within");
}

#[test]
fn a_hash_tells_that_a_launch_differs_and_not_how_far() {
    let limited = Sandbox::on_pocl().with("CLTRACE_CAPTURE_LIMIT", "1");
    let sandbox = recorded(limited, WHOLE, &["large", "5"]).with(SLIP.0, SLIP.1);
    let (status, found) = verdict(&sandbox, &["bisect"]);
    assert_eq!(
        json!([status, found["first_unmeasured"]["launch"], found["first_beyond_tolerance"]]),
        json!([1, 4, null])
    );
    assert_ends_with(&run(&sandbox, &["replay", "--all"]), 2, "INCOMPLETE");
    assert_ends_with(&reproduced(&sandbox, &[]), 1, "DIFFERS: large:4");
    assert_ends_with(&rerun(&sandbox, &[TOLERANT]), 2, "INCOMPLETE");
}

#[test]
fn a_nondeterministic_launch_excuses_only_itself() {
    let sandbox = recorded(Sandbox::on_pocl(), WHOLE, &["clocked", "2"]);
    assert_ends_with(&run(&sandbox, &["bisect"]), 2, "INCOMPLETE: ran 2 launches, but 1 nondet");
    assert_ends_with(
        &run(&sandbox, &["replay", "--launch", "clocked"]),
        2,
        "INCOMPLETE: it is nondet",
    );
    let sandbox = sandbox.with(SLIP.0, SLIP.1);
    assert_ends_with(&run(&sandbox, &["bisect"]), 1, "DIFFERS: first at clocked:2");
    assert_ends_with(&reproduced(&sandbox, &[]), 1, "DIFFERS: clocked:2");
}

#[test]
fn an_output_that_differs_between_processes_is_nondeterministic() {
    let sandbox = recorded(Sandbox::on_pocl(), WHOLE, &["address"]);
    let replay = run(&sandbox, &["replay", "--launch", "address"]);
    assert_ends_with(&replay, 2, "INCOMPLETE: it is nondet");
}

/// The kernel writes nothing in its first launch, and the value that is there already in later ones.
#[test]
fn a_run_over_poison_starts_with_fresh_variables() {
    let sandbox = recorded(Sandbox::on_intel(), WHOLE, &["counter_late"]);
    assert_ends_with(&run(&sandbox, &["replay", "--launch", "counter_late"]), 2, "INCOMPLETE");
}

#[test]
fn a_long_build_log_does_not_block_a_replay_that_is_sending_its_inputs() {
    let sandbox = slipped(&["wordy"]);
    let source = "kernel void wordy(global int *v, int turn) { if (turn < 0) v[0] = 0; }";
    sandbox.write("variant.cl", source);
    let replay = run(&sandbox, &["replay", "--launch", "wordy", "--source", "variant.cl"]);
    assert_ends_with(&replay, 2, "INCOMPLETE");
}

/// PoCL 3 has no program-scope variables, and Intel's runtime takes no options from the environment.
#[test]
fn a_programs_variables_are_no_nondeterminism() {
    let sandbox = recorded(Sandbox::on_intel(), WHOLE, &["counter", "3"]);
    assert_ends_with(&run(&sandbox, &["replay", "--launch", "counter:2"]), 2, "INCOMPLETE");
    assert_ends_with(&reproduced(&sandbox, &[]), 0, "all equal");
    let kernel = "out/kernels/program2.cl";
    sandbox.write(kernel, [b"#define SLIP 1\n", &sandbox.read(kernel)[..]].concat());
    assert_ends_with(&rerun(&sandbox, &[]), 1, "DIFFERS: counter:2");
}

#[test]
fn a_kernel_that_does_nothing_is_not_equal_because_the_result_was_there() {
    let sandbox = recorded(Sandbox::on_pocl(), ("CLTRACE_CAPTURE", "fill:2"), &["fill", "2"]);
    assert_ends_with(&run(&sandbox, &["replay"]), 0, "buffer#1 (v): equal");
    sandbox.write("half.cl", "kernel void fill(global int *v, int turn) { v[get_global_id(0) / 2] = get_global_id(0) / 2 + 1; }");
    let (status, found) = verdict(&sandbox, &["replay", "--source", "half.cl"]);
    assert_eq!(json!([status, found["launches"][0]["outputs"][0]["unwritten"]]), json!([1, 32]));
    assert_ends_with(&reproduced(&sandbox, &[]), 0, "all equal");
    assert_ends_with(&rerun(&sandbox, &[SLIP]), 2, "INCOMPLETE");
    assert_ends_with(&run(&sandbox.with(SLIP.0, SLIP.1), &["replay"]), 2, "INCOMPLETE");
}

#[test]
fn a_kernel_that_writes_beyond_its_buffer_is_not_equal() {
    let sandbox = slipped(&["spill"]);
    let overrun = |flags: &[&str], pointer| {
        let (status, found) = verdict(&sandbox, &[&["replay"], flags].concat());
        let found = found.pointer(pointer).unwrap_or_else(|| panic!("{found:#}"));
        json!([status, found["memory"], found["byte"], found["size"]])
    };
    assert_eq!(overrun(&["--all"], "/overruns/0"), json!([1, "buffer#1 (v)", 264, 256]));
    sandbox.write(
        "under.cl",
        "kernel void spill(global int *v, int turn) { v[get_global_id(0)] = v[-1] = 1; }",
    );
    let flags = ["--launch", "spill", "--source", "under.cl"];
    assert_eq!(overrun(&flags, "/launches/0/overruns/0"), json!([1, "buffer#1 (v)", -4, 256]));
    assert_ends_with(&reproduced(&sandbox, &[]), 1, "FAULT: spill:1 writes beyond v: at byte 264");
}

#[test]
fn a_refused_build_is_reproduced_with_its_kernel() {
    let sandbox = Sandbox::on_pocl();
    sandbox.write("refused.h", "#define ONE 1\n");
    let sandbox = recorded(sandbox, WHOLE, &["refused"]);
    assert_ends_with(&run(&sandbox, &["replay", "--all"]), 1, "FAILURE in call");
    assert_ends_with(reproduced(&sandbox, &[]).says("undeclared identifier 'SLIP'"), 1, "FAILURE");
    assert_ends_with(&rerun(&sandbox, &[SLIP]), 2, "INCOMPLETE: kernels/program2.cl builds here");

    // An application that only probes for a feature goes on.
    let sandbox = recorded(sandbox, WHOLE, &["refused", "fill"]);
    let words = "all equal: 1 launch; the recording also has 1 refused build";
    assert_ends_with(&run(&sandbox, &["bisect"]), 0, words);
}

#[test]
fn a_pointer_into_the_application_is_no_crash_of_the_driver() {
    let sandbox = recorded(Sandbox::on_pocl(), WHOLE, &["deref"]);
    assert_ends_with(&run(&sandbox, &["replay", "--all"]), 2, "INCOMPLETE");
    assert_ends_with(&run(&sandbox, &["replay", "--launch", "deref"]), 2, "INCOMPLETE");
    assert_ends_with(&reproduced(&sandbox, &[]), 2, "INCOMPLETE");
}

/// Oclgrind takes the description of a mipmapped image, which the other drivers here refuse.
#[test]
fn a_mipmapped_image_is_not_replayed_as_its_first_level() {
    let oclgrind = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
    let sandbox =
        recorded(Sandbox::on_pocl().with("OCL_ICD_VENDORS", oclgrind), WHOLE, &["mipmapped"]);
    let (status, found) = verdict(&sandbox, &["replay", "--all"]);
    assert_eq!(json!([status, found["not_captured"]["function"]]), json!([2, "clCreateImage"]));
    let sandbox = recorded(sandbox, ("CLTRACE_CAPTURE", "paint"), &["mipmapped"]);
    sandbox.cltrace(&["replay", TRACE]).refuses(2, "it uses a mipmapped image");
}

#[test]
fn a_launch_has_the_build_options_of_its_own_device() {
    for setting in [("CLTRACE_CAPTURE", "k:*"), WHOLE] {
        let sandbox =
            recorded(Sandbox::on_mock().with("MOCK_PLATFORMS", "2"), setting, &["per-device"]);
        for (launch, options) in [("k:1", "FIRST"), ("k:2", "SECOND")] {
            sandbox.cltrace(&["reproduce", TRACE, "--launch", launch, "-o", options]).ok();
            let main = String::from_utf8(sandbox.read(&format!("{options}/main.c"))).unwrap();
            assert!(main.contains(&format!("\"-D{options}\"")), "{main}");
        }
    }
}

#[test]
fn a_device_is_chosen_by_the_number_that_info_prints_or_by_a_name_that_fits_only_it() {
    let sandbox = recorded(Sandbox::on_pocl(), WHOLE, &["fill"]);
    sandbox.write("vendors/a.icd", mock_driver());
    sandbox.write("vendors/b.icd", text(repository("target/test-venv/lib/libintelocl.so")));
    for name in ["vendors/c.icd", "vendors/d.icd"] {
        sandbox.write(name, std::fs::read("/etc/OpenCL/vendors/pocl.icd").unwrap());
    }
    let sandbox = sandbox.with("OCL_ICD_VENDORS", "vendors").with("MOCK_PLATFORMS", "2");
    let shown = sandbox.cltrace(&["info"]).ok().stdout();
    let (_, found) =
        verdict(&sandbox, &["bisect", "--device", "intel(r) opencl", "--against", "3.0"]);
    for (number, key) in [("2.0", "device"), ("3.0", "against"), ("3.0", "recorded_device")] {
        let line = format!("  device {number}: {}\n", found[key].as_str().unwrap());
        assert!(shown.contains(&line), "{line} is not in {shown}");
    }
    assert!(!shown.contains("device 4.0"), "{shown}");
    let words = "fits 2 devices; give the number of one: 0.0 (mock device, of mock 0), 1.0 (";
    sandbox.cltrace(&["bisect", TRACE, "--device", "Mock"]).refuses(2, words);
}

#[test]
fn an_interrupted_replay_leaves_nothing_and_shows_nothing_to_others() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = recorded(Sandbox::on_pocl(), ("CLTRACE_CAPTURE", "fill"), &["fill"]);
    sandbox.write(
        "endless.cl",
        "kernel void fill(volatile global int *v, int turn) { for (;;) v[0]++; }",
    );
    std::fs::create_dir(sandbox.path("tmp")).unwrap();
    let left = || Vec::from_iter(sandbox.path("tmp").read_dir().unwrap().flatten());
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let mut command = sandbox.cltrace(&["replay", TRACE, "--source", "endless.cl"]);
        let mut replay = command.env("TMPDIR", sandbox.path("tmp")).spawn().unwrap();
        let position = format!("{}/*/position", text(sandbox.path("tmp")));
        eventually(|| glob::glob(&position).unwrap().next().is_some());
        assert!(left().iter().all(|it| it.metadata().unwrap().permissions().mode() & 0o77 == 0));
        // SAFETY: the call only sends a signal, to a child that has not been waited for.
        unsafe { libc::kill(replay.id() as i32, signal) };
        assert!(!replay.wait().unwrap().success());
        assert!(signal == libc::SIGKILL || left().is_empty());
        eventually(|| left().is_empty());
    }
}
