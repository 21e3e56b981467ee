//! `run --capture-all`, with `replay --all`, `bisect` and `reproduce`.

use crate::support::*;
use serde_json::{Value, json};

const SOURCE: &str = "programs/whole_runs.c";

/// With this, PoCL stands for a driver whose results are a little different.
pub const SLIP: (&str, &str) = ("POCL_EXTRA_BUILD_FLAGS", "-DSLIP=1");

/// Captures a program whole, and asserts that it notices nothing.
#[track_caller]
pub fn capture(sandbox: &Sandbox, argv: &[&str]) -> Outcome {
    let plain = sandbox.command(argv).ok();
    let traced = sandbox.traced(argv).env("CLTRACE_CAPTURE_ALL", "on").ok();
    assert_eq!(traced.stdout(), plain.stdout());
    traced
}

fn captured(sandbox: Sandbox, args: &[&str]) -> Sandbox {
    capture(&sandbox, &[&[&program("whole_runs")[..]], args].concat());
    sandbox
}

#[track_caller]
pub fn verdict(sandbox: &Sandbox, args: &[&str]) -> (i32, Value) {
    let outcome = sandbox.cltrace(&[args, &["--json", TRACE]].concat()).outcome();
    let verdict = serde_json::from_slice(&outcome.0.stdout);
    (outcome.status(), verdict.unwrap_or_else(|_| panic!("{}", outcome.stderr())))
}

/// Writes the reproducer, builds it without a warning, and runs it.
#[track_caller]
pub fn reproduced(sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    let _ = std::fs::remove_dir_all(sandbox.path("out"));
    sandbox.cltrace(&[&["reproduce", TRACE, "-o", "out"], flags].concat()).ok();
    assert_eq!(sandbox.command(&["make", "-s", "-C", "out"]).ok().stderr(), "");
    sandbox.command(&[sandbox.path("out/reproduce")]).current_dir(sandbox.path("out")).outcome()
}

#[track_caller]
pub fn assert_ends_with(outcome: &Outcome, status: i32, words: &str) {
    let (shown, errors) = (outcome.stdout(), outcome.stderr());
    assert!(shown.lines().last().is_some_and(|it| it.starts_with(words)), "{shown}{errors}");
    assert_eq!(outcome.status(), status, "{shown}{errors}");
}

/// The run replays as equal, and passes as C.
#[track_caller]
pub fn assert_repeats(sandbox: &Sandbox) {
    assert_ends_with(&sandbox.cltrace(&["replay", TRACE, "--all"]).outcome(), 0, "all equal");
    assert_ends_with(&reproduced(sandbox, &[]), 0, "all equal");
}

#[test]
fn every_way_to_a_device_is_captured_and_the_last_launch_has_its_inputs() {
    for case in ["transfers", "images", "svm", "user-events", "threads", "linked"] {
        let sandbox = captured(Sandbox::on_pocl(), &[case]);
        assert_repeats(&sandbox);
        let (status, all) = verdict(&sandbox, &["replay", "--all"]);
        assert_eq!((status, &all["nondeterministic"]), (0, &json!([])), "{case}");
        let adds =
            all["kernels"].as_array().unwrap().iter().find(|it| it["kernel"] == "add").unwrap();
        assert!(number(&adds["recorded_ns"]) > 0 && number(&adds["replayed_ns"]) > 0);
        let (status, one) =
            verdict(&sandbox, &["replay", "--launch", &format!("add:{}", adds["count"])]);
        assert_eq!(
            (status, &one["launches"][0]["outputs"][0]["was_written"]),
            (0, &json!(true)),
            "{case}"
        );
    }
}

#[test]
fn a_command_buffer_is_replayed_as_its_commands() {
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &[&program("command_buffer")]);
    assert_repeats(&sandbox);
}

#[test]
fn usm_is_captured_and_replays_on_a_device_that_has_only_svm() {
    let (intel, pocl) = (captured(Sandbox::on_intel(), &["usm"]), Sandbox::on_pocl());
    assert_repeats(&intel);
    pocl.write(TRACE, intel.read(TRACE));
    assert_repeats(&pocl);

    intel.traced(&[&program("whole_runs"), "usm"]).env("CLTRACE_CAPTURE", "a*:1-2").ok();
    let (status, two) = verdict(&intel, &["replay"]);
    assert_eq!((status, two["launches"].as_array().unwrap().len()), (0, 2));
    assert_eq!(two["launches"][0]["outputs"][0]["type"], "int");
    assert_ends_with(&reproduced(&intel, &["--launch", "add:1"]), 0, "all equal");
}

#[test]
fn a_difference_of_one_ulp_is_told_from_what_it_grows_into() {
    let sandbox = captured(Sandbox::on_pocl(), &["shade"]);
    assert_eq!(verdict(&sandbox, &["bisect"]).1["first_difference"], Value::Null);
    let sandbox = sandbox.with(SLIP.0, SLIP.1);
    let (status, found) = verdict(&sandbox, &["bisect"]);
    let (first, beyond) = (&found["first_difference"], &found["first_beyond_tolerance"]);
    assert_eq!(
        json!((
            status,
            ["kernel", "launch", "location", "memory", "element", "ulps", "type"]
                .map(|key| &first[key])
        )),
        json!([1, ["shade", 4, marked(SOURCE, "launch"), "buffer#1 (v)", 7, 1, "float"]])
    );
    assert!(first["expected"].as_f64().unwrap() < first["got"].as_f64().unwrap());
    assert_eq!(json!([beyond["kernel"], beyond["from_equal_inputs"]]), json!(["fold", false]));
    assert_eq!(found["first_beyond_tolerance_by_itself"], Value::Null);
    assert_eq!(first["step_command"], "cltrace replay t.cltrace --launch shade:4 --step");

    assert_ends_with(
        &sandbox.cltrace(&["replay", TRACE, "--all"]).outcome(),
        1,
        "DIFFERS: first at shade:4",
    );
    let lenient =
        sandbox.cltrace(&["replay", TRACE, "--all", "--absolute-tolerance", "1"]).outcome();
    assert_ends_with(&lenient, 0, "all equal within the tolerance");
    // Two devices that agree with each other need not agree with the recording.
    assert_ends_with(
        &sandbox.cltrace(&["bisect", TRACE, "--against", "0.0"]).outcome(),
        0,
        "all equal",
    );
    for flags in [&[][..], &["--launch", "shade:4"]] {
        assert_ends_with(&reproduced(&sandbox, flags), 1, "DIFFERS: shade:4: v, element 7 (float)");
    }
}

#[test]
fn a_whole_run_takes_another_source_other_options_and_another_local_size() {
    let sandbox = captured(Sandbox::on_pocl(), &["shade"]);
    let all =
        |flags: &[&str]| sandbox.cltrace(&[&["replay", TRACE, "--all"], flags].concat()).outcome();
    assert_ends_with(&all(&["--options", "-cl-kernel-arg-info", "--local", "32"]), 0, "all equal");
    assert_ends_with(&all(&["--options", "-DSLIP=1"]), 1, "DIFFERS: first at shade:4");

    let source =
        sandbox.cltrace(&["replay", TRACE, "--launch", "fold", "--print-source"]).ok().stdout();
    sandbox.write("same.cl", source.replace("x - floor(x)", "-floor(x) + x"));
    assert_ends_with(&all(&["--source", "same.cl"]), 0, "all equal");
    sandbox.write("other.cl", source.replace("x - floor(x)", "x"));
    assert_ends_with(&all(&["--source", "other.cl"]), 1, "DIFFERS: first at fold:1");
    sandbox.write(
        "wild.cl",
        source.replace("v[get_global_id(0)] = x -", "v[get_global_id(0) + 256] = x -"),
    );
    assert_ends_with(&all(&["--source", "wild.cl", "--sanitize"]), 1, "FAULT: first in fold:1");

    // The driver refuses a local size that does not divide the global size, which shows who got it.
    let refused = all(&["--launch", "fold:3", "--local", "7"]);
    assert_ends_with(&refused, 1, "FAILURE in fold:3");
    assert!(!refused.stdout().contains("may have chosen"));
    assert_eq!(
        all(&["--launch", "fold:99", "--local", "8"]).says("has no launch fold:99").status(),
        2
    );
    assert_eq!(all(&["--local", "8x8"]).says("as many numbers as its global size").status(), 2);
    assert_eq!(all(&["--launch", "fold"]).says("leave out --all").status(), 2);
}

#[test]
fn an_edit_of_a_whole_run_goes_only_to_the_program_that_is_named() {
    let source = format!(
        r#"#include {:?}
        int main(void) {{ set_up(0); cl_mem out = clCreateBuffer(context, 0, 4, NULL, NULL);
        const char *texts[] = {{"kernel void one(global int *v) {{ *v += N; }}", "kernel void two(global int *v) {{ *v *= N; }}"}};
        for (int i = 0; i < 2; i++) {{
            program = clCreateProgramWithSource(context, 1, texts + i, NULL, NULL);
            OK(clBuildProgram(program, 0, NULL, "-DN=2", NULL, NULL));
            kernel = clCreateKernel(program, i ? "two" : "one", NULL);
            OK(clSetKernelArg(kernel, 0, 8, &out)); OK(clEnqueueTask(queue, kernel, 0, NULL, NULL)); }}
        OK(clFinish(queue)); }}"#,
        repository("tests/programs/setup.h")
    );
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &[&compile_source("has_two_programs", &source, &["-lOpenCL"])]);
    let all =
        |flags: &[&str]| sandbox.cltrace(&[&["replay", TRACE, "--all"], flags].concat()).outcome();
    assert_ends_with(&all(&["--options", "-DN=3"]), 1, "DIFFERS: first at one:1");
    assert_ends_with(
        &all(&["--options", "-DN=3", "--launch", "two"]),
        1,
        "DIFFERS: first at two:1",
    );
    sandbox.write("two.cl", "kernel void two(global int *v) { *v += *v * (N - 1); }");
    assert_ends_with(&all(&["--source", "two.cl", "--launch", "two"]), 0, "all equal: 2 launches");
    assert_eq!(
        all(&["--source", "two.cl"]).says("`one` and `two` have different ones").status(),
        2
    );
}

#[test]
fn a_launch_that_differs_from_itself_does_not_end_the_search() {
    let sandbox = Sandbox::on_intel();
    sandbox.traced(&[&program("whole_runs"), "unsteady"]).env("CLTRACE_CAPTURE_ALL", "on").ok();
    let (status, found) = verdict(&sandbox, &["bisect"]);
    assert_eq!(
        json!([status, found["nondeterministic"][0]["kernel"], found["launches"]]),
        json!([2, "unsteady", 2])
    );
    assert_ends_with(&reproduced(&sandbox, &[]), 2, "INCOMPLETE: 1 nondeterministic launch");
}

#[test]
fn a_crash_of_the_driver_is_a_result() {
    let sandbox = captured(Sandbox::on_pocl(), &["wreck"]).with(SLIP.0, SLIP.1);
    let (status, found) = verdict(&sandbox, &["replay", "--all"]);
    assert_eq!(
        json!([status, found["crash"]["kernel"], found["crash"]["launch"]]),
        json!([1, "wreck", 3])
    );
    assert_ends_with(&sandbox.cltrace(&["bisect", TRACE]).outcome(), 1, "CRASH in wreck:3");

    // A run that crashed has the inputs of its last launch.
    let died = sandbox
        .traced(&[&program("whole_runs"), "wreck"])
        .env("CLTRACE_CAPTURE_ALL", "on")
        .outcome();
    assert_eq!(died.status(), 139);
    assert_ends_with(
        &sandbox.cltrace(&["replay", TRACE, "--all"]).outcome(),
        1,
        "CRASH in wreck:3",
    );
}

#[test]
fn the_first_faulty_launch_is_found_and_its_fault_counted_once() {
    let sandbox = captured(Sandbox::on_pocl(), &["count"]);
    let (status, found) = verdict(&sandbox, &["replay", "--all", "--sanitize"]);
    let (launch, faults) =
        (&found["launches"][0], found["launches"][0]["faults"].as_array().unwrap());
    assert_eq!(
        json!([status, launch["kernel"], launch["launch"], faults.len()]),
        json!([1, "count", 7, 1])
    );
    assert_eq!(
        faults[0]["access"],
        json!({"argument": "bins", "index": 50, "size": 50, "is_type_known": true})
    );

    let command = shell_words::split(launch["step_command"].as_str().unwrap()).unwrap();
    sandbox.write("commands", "print turn bins[1:3] bins 49\n");
    let shown =
        sandbox.cltrace(&[]).args(&command[1..]).args(["--commands", "commands"]).ok().stdout();
    assert!(
        ["turn = 7", "bins[2] = 15850", "bins[49] = "].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
}

#[test]
fn what_is_not_captured_is_named_and_never_equal() {
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &[&program("whole_runs"), "native"])
        .says("cannot capture what clEnqueueNativeKernel does");
    let (status, found) = verdict(&sandbox, &["bisect"]);
    assert_eq!((status, &found["not_captured"]["location"]), (2, &json!(marked(SOURCE, "native"))));
    assert_ends_with(&sandbox.cltrace(&["replay", TRACE, "--all"]).outcome(), 2, "INCOMPLETE");
}

#[test]
fn equal_bytes_are_stored_once_and_the_limit_keeps_hashes_first() {
    let sandbox = captured(Sandbox::on_pocl().with("CLTRACE_CAPTURE_LIMIT", "1"), &["large", "40"]);
    assert_repeats(&sandbox);
    assert!(String::from_utf8(sandbox.read("out/main.c")).unwrap().contains("next_is_hashed"));

    let argv = [&program("whole_runs")[..], "add", "12000"];
    capture(&sandbox, &argv).says("has ended at its limit of 1 MiB");
    assert_eq!(sandbox.summary()["kernels"][0]["timed"], 12_001);
    assert_ends_with(&sandbox.cltrace(&["replay", TRACE, "--all"]).outcome(), 2, "INCOMPLETE");
}

#[test]
fn a_long_run_becomes_a_short_program() {
    let sandbox = captured(Sandbox::on_pocl(), &["add", "3000"]);
    assert_ends_with(&reproduced(&sandbox, &[]), 0, "all equal: 3002 outputs");
    assert!(sandbox.read("out/main.c").len() < 4000);
    assert_ends_with(
        &sandbox.cltrace(&["replay", TRACE, "--all", "--no-compare"]).outcome(),
        0,
        "ran 3,001",
    );
}

#[test]
fn a_reproducer_has_only_the_part_of_a_buffer_that_each_launch_changes() {
    let sandbox = captured(Sandbox::on_pocl(), &["corner", "20"]);
    assert_ends_with(&reproduced(&sandbox, &[]), 0, "all equal");
    // The buffer has 4 MiB that do not repeat, and each launch changes a part of one piece.
    let sizes = ["inputs", "outputs"].map(|it| sandbox.read(&format!("out/data/{it}.bin")).len());
    assert!(sizes[0] > 4 << 20 && sizes[1] < (4 << 20) + 21 * (64 << 10), "{sizes:?}");
    assert_ends_with(&reproduced(&sandbox, &["--launch", "add:20"]), 0, "all equal");
}

#[test]
fn a_launch_gets_the_few_bytes_that_came_through_a_large_buffer() {
    let sandbox = captured(Sandbox::on_pocl(), &["sparse", "3"]);
    sandbox.cltrace(&["replay", TRACE, "--launch", "add:1"]).ok();
}

#[test]
fn a_reproducer_goes_into_the_working_directory_and_leaves_its_mode() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let sandbox = captured(Sandbox::on_pocl(), &["add"]);
    let folder = sandbox.path("private");
    std::fs::create_dir(&folder).unwrap();
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o710)).unwrap();
    let identity = || folder.metadata().map(|it| (it.ino(), it.mode())).unwrap();
    let before = identity();
    sandbox
        .cltrace(&["reproduce", &text(sandbox.path(TRACE)), "-o", "."])
        .current_dir(&folder)
        .ok();
    assert_eq!(identity(), before);
    let mut names = folder.read_dir().unwrap().map(|it| text(it.unwrap().file_name()));
    assert!(!names.any(|it| it.starts_with("cltrace-")));
    assert_ends_with(
        &sandbox.command(&["make", "-s", "-C", "private", "run"]).ok(),
        0,
        "all equal",
    );
}

#[test]
fn a_reproducer_has_its_headers_and_no_path_of_the_users() {
    let sandbox = Sandbox::on_pocl();
    let absolute = sandbox.write("private/whole.h", "#define WHOLE 1\n");
    sandbox.write("private/include/sub/inner.h", "typedef float real;\n");
    let kernel = format!(
        "#include <sub/inner.h>\n#include {absolute:?}\nkernel void k(real n, global real *v) {{ v[0] = n + WHOLE; }}"
    );
    let source = format!(
        "#include {:?}\n#line 1 \"*/ odd??/\"\nint main(void) {{ set_up(0); const char *text = {kernel:?};
        program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
        OK(clBuildProgram(program, 0, NULL, \"-Iprivate/include\", NULL, NULL));
        kernel = clCreateKernel(program, \"k\", NULL); cl_mem out = clCreateBuffer(context, 0, 4, NULL, NULL);
        OK(clSetKernelArg(kernel, 0, 4, &(float){{1.5}})); OK(clSetKernelArg(kernel, 1, 8, &out));
        OK(clEnqueueTask(queue, kernel, 0, NULL, NULL)); OK(clFinish(queue)); }}",
        repository("tests/programs/setup.h")
    );
    let app = compile_source("includes_privately", &source.replace("??/", "?\\?/"), &["-lOpenCL"]);
    sandbox.traced(&[&app]).ok();
    assert!(sandbox.cltrace(&["dump", TRACE]).ok().stdout().contains("k(n=1.5, v=buffer#1)"));
    capture(&sandbox, &[&app]);
    std::fs::remove_dir_all(sandbox.path("private")).unwrap();
    assert_repeats(&sandbox);
    assert!(String::from_utf8(sandbox.read("out/main.c")).unwrap().contains("&(cl_float){1.5f}"));
    assert_ends_with(&sandbox.command(&["make", "-s", "-C", "out", "run"]).ok(), 0, "all equal");
    let name = text(sandbox.path("").file_name().unwrap());
    let search =
        format!("rm out/reproduce; (find out; grep -r '' out) | grep -ac -e private -e {name}");
    assert_eq!(sandbox.command(&["sh", "-c", &search]).outcome().stdout(), "0\n");
    sandbox.cltrace(&["reproduce", TRACE, "-o", "out"]).refuses(2, "is no empty folder");
}

#[test]
fn a_trace_that_is_damaged_or_not_whole_is_refused() {
    let sandbox = captured(Sandbox::on_pocl(), &["large"]);
    sandbox.cltrace(&["replay", TRACE]).refuses(2, "give --all, or --launch");
    sandbox.cltrace(&["replay", TRACE, "--launch", "add:99"]).refuses(2, "add (11 launches)");
    let mut bytes = sandbox.read(TRACE);
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    sandbox.write(TRACE, bytes);
    sandbox.cltrace(&["bisect", TRACE]).refuses(2, "damaged");
    sandbox.traced(&[&program("whole_runs"), "add"]).ok();
    sandbox.cltrace(&["bisect", TRACE]).refuses(2, "record one with `cltrace run --capture-all`");
}
