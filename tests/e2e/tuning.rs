//! `cltrace tune`, on a PoCL whose kernels' times are prices.

use crate::support::*;
use serde_json::{Value, json};

pub const PARAMETERS: &str = "global const float *in, global float *out, int n";

/// A sandbox for programs/tunable.c, with a kernel `k` that has this body, after these lines.
pub fn with_kernel(lines: &str, body: &str) -> Sandbox {
    let driver = compile("libpriced.so", &["mock/priced_pocl.c"], &["-shared", "-fPIC"]);
    let sandbox = Sandbox::on_pocl().with("OCL_ICD_VENDORS", &driver);
    sandbox.write(
        "kernel.cl",
        format!("{lines}\nkernel void k({PARAMETERS}) {{\nint i = get_global_id(0);\n{body}\n}}\n"),
    );
    sandbox
}

pub fn capture(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox
        .traced(&[&program("tunable")])
        .args(arguments)
        .env("CLTRACE_CAPTURE", "*:*")
        .ok()
        .stdout()
}

#[track_caller]
pub fn tune(sandbox: &Sandbox, flags: &[&str]) -> Value {
    serde_json::from_slice(
        &sandbox.cltrace(&[&["tune", "--json", TRACE], flags].concat()).ok().0.stdout,
    )
    .unwrap()
}

/// The verdict and the reason of the one variant that has this value at a path of the JSON.
#[track_caller]
fn verdict(result: &Value, path: &str, value: Value) -> String {
    let all = result["variants"].as_array().unwrap().iter();
    let found: Vec<_> = all.filter(|it| it.pointer(path) == Some(&value)).collect();
    assert_eq!(found.len(), 1, "{result:#}");
    format!(
        "{} {}",
        found[0]["verdict"].as_str().unwrap(),
        found[0]["reason"].as_str().unwrap_or("")
    )
}

#[track_caller]
fn assert_verdict(result: &Value, (name, value): (&str, &str), start: &str, words: &str) {
    let found = verdict(result, &format!("/defines/{name}"), value.into());
    assert!(found.starts_with(start) && found.contains(words), "{name}={value}: {found}");
}

#[test]
fn without_flags_it_finds_the_best_local_size_and_states_the_true_gain() {
    let sandbox = with_kernel("", "out[i] = 2 * in[i];");
    capture(&sandbox, &["", "k,0,64,2", "k,1,64,2"]);
    let result = tune(&sandbox, &[]);
    let (best, launch) = (&result["best"], &result["launches"][0]);
    assert_eq!(
        json!([best["local_size"], best["global_size"], best["times_ns"][0]]),
        json!([[64], [64], 128])
    );
    assert_eq!(best["speedup"], json!({"ratio": 16.5, "range": [16.5, 16.5], "rounds": 10}));
    assert_eq!(launch["tried"], launch["space_size"]);
    // The kernel cannot notice its local size, so the entry is for any `n`.
    assert_eq!(result["overrides"].as_array().unwrap().len(), 1);
    assert_eq!(result["whole_run"]["kernels"][0]["overridden"], 2);
    assert!(
        launch["program_changes"][0].as_str().unwrap().contains("{64} and not {2} at "),
        "{launch:#}"
    );
}

#[test]
fn a_variant_that_is_as_fast_is_no_better() {
    let sandbox = with_kernel("", "out[i] = in[i] + 0 * UNROLL;");
    capture(&sandbox, &["-DUNROLL=1", "k,0,64,64"]);
    let shown = sandbox
        .cltrace(&["tune", TRACE, "-D", "UNROLL=1,2", "--local", "64", "-o", "o.toml"])
        .ok()
        .stdout();
    assert!(shown.ends_with("no better than the original, which takes 128 ns\n"), "{shown}");
    assert!(!String::from_utf8(sandbox.read("o.toml")).unwrap().contains("[[override]]"));
}

#[test]
fn wrong_variants_never_win_however_fast() {
    let body = "
        #if COST == 1
        if (i > 0) out[i] = in[i];
        #elif COST == 2
        out[i + 1] = out[i] = in[i];
        #elif COST == 3
        *(global volatile int *)(size_t)(n + 8) = 0;
        #elif COST == 4
        this is no OpenCL C
        #elif COST == 5
        out[i] = in[i] + (i == 9);
        #else
        out[i] = in[i];
        #endif";
    let sandbox = with_kernel("", body);
    // The second launch finds its result in memory already.
    capture(&sandbox, &["-DCOST=9", "k,0,1024,64", "k,0,1024,64"]);
    let result = tune(&sandbox, &["--launch", "k:2", "-D", "COST=1..6", "--local", "64"]);
    assert_verdict(&result, ("COST", "1"), "differs", "at element 0");
    assert_verdict(&result, ("COST", "2"), "fault", "writes beyond");
    assert_verdict(&result, ("COST", "3"), "fault", "SIGSEGV");
    assert_verdict(&result, ("COST", "4"), "refused", "does not build");
    assert_verdict(&result, ("COST", "5"), "differs", "at element 9");
    assert_eq!(result["best"]["defines"], json!({"COST": "6"}));
}

#[test]
fn a_variant_that_never_ends_is_stopped() {
    let sandbox = with_kernel(
        "",
        "while (COST == 1 && *(global const volatile float *)in > 0);\nout[i] = in[i];",
    );
    capture(&sandbox, &["-DCOST=2", "k,0,1,1"]);
    let arguments = ["tune", "--json", TRACE, "-D", "COST=1", "--local", "1", "--timeout", "4s"];
    let result = serde_json::from_slice(&sandbox.cltrace(&arguments).ok().0.stdout).unwrap();
    assert_verdict(&result, ("COST", "1"), "fault", "stopped after 4.00 s");
}

#[test]
fn uniform_inputs_do_not_hide_that_the_results_depend_on_the_local_size() {
    let sandbox = with_kernel("", "out[i] = in[get_local_id(0)];").with("ZEROS", "1");
    capture(&sandbox, &["", "k,0,64,8"]);
    let result = tune(&sandbox, &["--local", "64", "--local", "48"]);
    assert!(
        verdict(&result, "/local_size", json!([64])).starts_with("differs with varied numbers")
    );
    assert!(
        verdict(&result, "/local_size", json!([48]))
            .starts_with("refused the local size does not divide")
    );
    assert_eq!(json!([result["best"]["is_original"], result["overrides"]]), json!([true, []]));
}

#[test]
fn a_kernel_that_can_notice_its_work_group_is_overridden_only_with_the_confirmed_arguments() {
    let helpers = "int inner(void) { return get_local_id(0); } int outer(void) { return inner(); }";
    for (body, fixed) in
        [("out[i] = in[i];", json!([])), ("out[i] = in[i] + (outer() < n);", json!([[2, "n", 0]]))]
    {
        let sandbox = with_kernel(helpers, body);
        capture(&sandbox, &["", "k,0,64,2"]);
        assert_eq!(tune(&sandbox, &["--local", "64"])["overrides"][0]["arguments"], fixed);
    }
}

#[test]
fn the_sanitizer_rejects_a_variant_whose_outputs_are_right_by_luck() {
    let sandbox = with_kernel("", "out[i] = in[i] + (in[i + (COST == 1)] == -1);");
    capture(&sandbox, &["-DCOST=3", "k,0,1024,64"]);
    let result = tune(&sandbox, &["-D", "COST=1,2", "--local", "64"]);
    assert_verdict(&result, ("COST", "1"), "fault", "out-of-bounds");
    assert_eq!(result["best"]["defines"], json!({"COST": "2"}));
    assert_eq!(result["launches"][0]["checks"][0], "out-of-bounds");
}

#[test]
fn the_winner_must_be_right_on_the_other_launches() {
    let body = "for (int j = 0; j < n / STEP * STEP; j++) for (int w = 0; w < STEP; w++) out[i * STEP + w] = j;";
    let sandbox = with_kernel("#define STEP 1 // of the loop", body);
    capture(&sandbox, &["", "k,8,256,8", "k,6,256,8", "k,8,24,8"]);
    let result =
        tune(&sandbox, &["-D", "STEP=2,4", "--global", "global0/STEP", "--local", "local0"]);
    assert_verdict(&result, ("STEP", "4"), "differs", "on launch 2");
    assert_eq!(
        json!([result["best"]["defines"], result["best"]["global_size"]]),
        json!([{"STEP": "2"}, [128]])
    );
    let fixed = result["overrides"].as_array().unwrap().iter().map(|it| &it["arguments"]);
    assert_eq!(json!(Vec::from_iter(fixed)), json!([[[2, "n", 8]], [[2, "n", 6]]]));
    assert_eq!(
        result["launches"][0]["other_launches"][0]["unconfirmed"],
        "the local size does not divide the global size"
    );
}

#[test]
fn a_source_is_tried_with_its_own_headers_and_with_options() {
    let sandbox = with_kernel("", "out[i] = in[i];");
    capture(&sandbox, &["-DCOST=4", "k,0,64,64"]);
    sandbox.write("new/own.h", "#define COPY(i) out[i] = in[i]\r\n");
    sandbox.write("new/k.cl", format!("\u{feff}#include \"own.h\"\r\nkernel void k({PARAMETERS}) {{ COPY(get_global_id(0)); }}"));
    let best = &tune(&sandbox, &["--source", "new/k.cl", "--options", "-DCOST=2", "--local", "64"])
        ["best"];
    assert_eq!(
        json!([best["source"], best["options"], best["times_ns"][0]]),
        json!(["new/k.cl", "-DCOST=2", 256])
    );
}

#[test]
fn ctrl_c_keeps_the_best_so_far() {
    let sandbox = with_kernel(
        "",
        "if (COST == 1) while (*(global const volatile float *)in > 0);\nout[i] = in[i];",
    );
    capture(&sandbox, &["-DCOST=3", "k,0,1,1"]);
    // With this seed the endless variant comes second.
    let flags = [
        "-D",
        "COST=1,2",
        "--local",
        "1",
        "-j",
        "1",
        "--seed",
        "1",
        "--timeout",
        "1h",
        "-o",
        "o.toml",
    ];
    let mut terminal =
        Terminal::start(sandbox.cltrace(&[&["tune", TRACE], &flags[..]].concat()), 50, 200);
    terminal.wait_until(|screen| screen.contains("1 of 2 variants")).press("\x03");
    terminal.wait_until(|screen| screen.contains("the search was interrupted"));
    eventually(|| sandbox.path("o.toml").exists());
    assert!(String::from_utf8(sandbox.read("o.toml")).unwrap().contains("defines.COST = \"2\""));
}

#[test]
fn flags_that_cannot_work_are_refused_with_the_cause() {
    let sandbox = with_kernel("#include \"tile.h\"", "out[i] = TILE;");
    sandbox.write("tile.h", "\n#define TILE 4\n");
    capture(&sandbox, &["-I.", "k,0,64,8"]);
    for (flags, cause) in [
        (&["-D", "TILE=8"][..], "tile.h:2 defines TILE whatever -D says"),
        (&["-D", "TIEL=8"], "-D TIEL changes nothing"),
        (&["--local", "8,8"], "as many sizes as the launch has dimensions"),
        (&["--where", "m > 1"], "`m` is no integer"),
        (&["--where", "TILE > 4"], "there is no variant"),
        (&["--launch", "k:2"], "has no such launch"),
        (&["-o", TRACE], "it is a cltrace trace"),
    ] {
        sandbox.cltrace(&[&["tune", TRACE], flags].concat()).refuses(2, cause);
    }
}
