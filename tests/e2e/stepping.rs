//! The debugger in a kernel: `replay --step`, on PoCL and on Intel's runtime.

mod arrays;
mod generated;
mod lines;

use crate::support::*;

/// Captures the whole run of a kernel in programs/one_kernel.c. `sizes` may end with build options.
fn captured(sandbox: Sandbox, source: &str, sizes: &[&str]) -> Sandbox {
    sandbox.write("k.cl", source);
    let app = program("one_kernel");
    let argv = [&[&app[..], "k.cl"], sizes].concat();
    sandbox.traced(&argv).env("CLTRACE_CAPTURE_ALL", "on").outcome();
    sandbox
}

fn step_with(sandbox: &Sandbox, flags: &[&str], script: &str) -> String {
    sandbox.write("script", script);
    sandbox
        .cltrace(&[&["replay", TRACE, "--step", "--commands", "script"], flags].concat())
        .ok()
        .stdout()
}

/// Each command with words that its answer must have. No answer has an error or a note that is not among those.
#[track_caller]
fn assert_dialogue_with(sandbox: &Sandbox, flags: &[&str], dialogue: &[(&str, &str)]) -> String {
    let shown = step_with(
        sandbox,
        flags,
        &dialogue.iter().map(|it| format!("{}\n", it.0)).collect::<String>(),
    );
    let answers: Vec<_> = shown.split("(kernel) ").collect();
    assert_eq!(answers.len(), dialogue.len() + 1, "{shown}");
    for (answer, (command, words)) in answers[1..].iter().zip(dialogue) {
        let is_expected = |kind| !answer.contains(kind) || words.contains(kind);
        assert!(
            answer.contains(words) && is_expected("error:") && is_expected("note:"),
            "{command}: no {words:?} in:\n{shown}"
        );
    }
    answers[0].into()
}

#[track_caller]
fn assert_dialogue(sandbox: &Sandbox, dialogue: &[(&str, &str)]) -> String {
    assert_dialogue_with(sandbox, &["--launch", "k"], dialogue)
}

fn relief() -> Sandbox {
    let (sandbox, app) =
        (Sandbox::on_pocl(), compile("relief", &["../examples/relief.c"], &["-lOpenCL"]));
    sandbox.traced(&[&app]).env("CLTRACE_CAPTURE", "relief").ok();
    sandbox
}

#[test]
fn the_manuals_example_leads_from_a_wrong_pixel_to_its_cause() {
    let start = assert_dialogue_with(
        &relief(),
        &[],
        &[
            (
                "break 16 if isnan(lit)",
                "met by 1 of 307,200 work-items\nBreakpoint 1 hit at line 16 by work-item (401,187,0)\n",
            ),
            ("continue", "by work-item (401,187,0)\n"),
            (
                "info locals",
                "x = 401\ncolumns = 640\ny = 187\nrows = 480\nslope = (0.0, 0.0)\nlit = NaN\n",
            ),
            ("watch lit", "Watchpoint 2: lit"),
            ("reverse-continue", "Watchpoint 2: line 15 sets lit to NaN\n15\t"),
            (
                "step",
                "facing(slope = (0.0, 0.0), light = {direction = (0.6, 0.8), ambient = 0.5}) at line 5\n",
            ),
            ("next 2", "7\t"),
            (
                "print uphill, steepness, light.direction.yx",
                "uphill = (NaN, NaN)\nsteepness = 0.0\nlight.direction.yx = (0.8, 0.6)\n",
            ),
            ("up", "#1 relief(height = &height[0], shade = &shade[0], light = {"),
            (
                "print AT(x - 1, y), AT(x, y) + 1",
                "AT(x - 1, y) = 299999.0\nAT(x, y) + 1 = 300001.0\n",
            ),
            ("down", "#0 facing("),
            ("delete", "Deleted 2 breakpoints."),
            ("finish", "Value returned: NaN\n16\t"),
            ("writer shade[5 * 640 + 3]", "is written by 1 work-item: (3,5,0)\n"),
            ("reverse-next 9", "Work-item (3,5,0) is at its start.\n10\t"),
        ],
    );
    assert!(!start.contains("note:"), "{start}");
}

const TYPES: &str = "\
typedef struct { char tag; short2 pair[2]; union { int whole; float real; }; } Item;
void add(int *to, int amount) { *to += amount; }
kernel void k(global const float *in, global float *out) {
    local float tile[4];
    int id = get_global_id(0), unset, list[3] = {1, 2};
    Item item = {'a', {(short2)(1, 2), (short2)(3, -4)}};
    float4 v; float part; bool is_odd = id & 1;
    v.wy = (float2)(8, 9);
    v.x = fract(in[id], &part);
    add(&list[id % 3], 10);
    global const float *at = in + id; int *last = &list[2];
    item.pair[1].x++; item.real = 2.0f;
    tile[get_local_id(0)] = *at++;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 4; i++)
        out[id] += tile[i] * v.y;
    vstore2(v.xy, 8 + id, out);
}
";

#[test]
fn variables_are_shown_by_their_types_however_they_were_written() {
    let with_generic_pointers = captured(Sandbox::on_intel(), TYPES, &["8", "4", "-cl-std=CL2.0"]);
    for sandbox in [captured(Sandbox::on_pocl(), TYPES, &["8", "4"]), with_generic_pointers] {
        assert_dialogue(
            &sandbox,
            &[
                ("break 16 if id == 5 && i == 2", "met by 1 of 8 work-items\n"),
                (
                    "info locals",
                    "tile = <local float [4]>\nid = 5\nunset = <uninitialised>\nlist = {1, 2, 10}\n\
                     item = {tag = 97, pair = {(1, 2), (4, -4)}, {whole = 1073741824, real = 2.0}}\n\
                     v = (0.25, 9.0, <uninitialised>, 8.0)\npart = 2.0\nis_odd = true\nat = &in[6]\nlast = &list[2]\ni = 2\n",
                ),
                (
                    "print tile, out[id], in[1:3], in[999], at - 1",
                    "tile = {2.0, 2.25, 2.5, 2.75}\nout[id] = 38.25\nin[1] = 1.25\nin[2] = 1.5\n\
                     error: `in[999]` is out of bounds",
                ),
                ("print v[i - 1]", "v[i - 1] = 9.0\n"),
                ("pmem &part", "&part:\n  0000: 00 00 00 40\n"),
                ("print id = 3", "error: `id = 3` would change what the kernel computes"),
                ("print nothing + 1", "error: `nothing` is not declared before line 16"),
                ("break 16 if v > 0", "error: `v > 0` is a vector"),
                ("watch list[2]", "Watchpoint 2"),
                ("reverse-continue", "Watchpoint 2: line 2 sets list[2] to 10\n"),
                (
                    "backtrace",
                    "#0 add(to = &list[2], amount = 10) at line 2\n#1 k(in = &in[0], out = &out[0]) at line 10\n",
                ),
                ("writer tile[0]", "error: `tile` is not declared"),
                ("up", "10\t"),
                (
                    "writer tile[2]",
                    "tile[2] is written by 1 work-item: (6,0,0)\nWork-item (6,0,0) writes 2.5 here.\n13\t",
                ),
                (
                    "writer out[21]",
                    "by 1 work-item: (2,0,0)\nWork-item (2,0,0) writes {0.5, 9.0} here.\n17\t",
                ),
                ("workitem 8", "error: the launch has no work-item 8"),
                ("break 1", "error: line 1 is in no function that kernel `k` runs"),
            ],
        );
    }
}

#[test]
fn a_loop_longer_than_a_page_of_the_record_is_stepped_both_ways() {
    let source = "kernel void k(global const float *in, global uint *out) {\nuint16 v = 0; uint first = 7;\n\
        for (uint i = 0; i < 60000; i++)\nv += i;\nout[get_global_id(0)] = v.s3 + first;\n}\n";
    assert_dialogue(
        &captured(Sandbox::on_pocl(), source, &["2", "1"]),
        &[
            ("break 4 if i == 59000", "met by 2 of 2 work-items\n"),
            ("print i, v.s9", "i = 59000\nv.s9 = 1740470500\n"),
            ("reverse-next 2", "4\t"),
            ("print i", "i = 58999\n"),
            ("watch first", "Watchpoint 2"),
            ("reverse-continue", "line 2 sets first to 7\n"),
        ],
    );
}

#[test]
fn runs_that_disagree_are_named() {
    // Private memory has another address in each build.
    let source = "kernel void k(global const float *in, global ulong *out) {\n\
        volatile int own[4] = {0}; ulong where = (ulong)own;\nout[0] = where + own[(int)in[0]];\n}\n";
    let start = assert_dialogue(
        &captured(Sandbox::on_pocl(), source, &["1", "1"]),
        &[
            ("next 2", "3\t"),
            (
                "print where + 1",
                "note: this took another run, and the two runs disagree: where is ",
            ),
        ],
    );
    assert!(
        start.contains(
            "note: this run's outputs are not the unchanged kernel's: in buffer#1 (out), 1 of 8"
        ),
        "{start}"
    );
}

#[test]
fn a_faulty_work_item_opens_at_its_fault() {
    let source = "kernel void k(global const float *in, global float *out) {\nint id = get_global_id(0);\n\
        for (int i = 0; i < 20; i++)\nout[16 * id + i] = i;\n}\n";
    let sandbox = captured(Sandbox::on_pocl(), &source.replace("20", "16"), &["4", "1"]);
    sandbox.write("faulty.cl", source);
    let flags =
        ["--launch", "k", "--source", "faulty.cl", "--work-item", "3,0,0", "--line", "faulty.cl:4"];
    let start = assert_dialogue_with(&sandbox, &flags, &[("print i", "i = 16\n")]);
    assert!(
        start.contains(
            "Out of bounds: line 4 writes to &out[64], and out has only 64 elements\n4\t"
        ),
        "{start}"
    );
}

#[test]
fn a_kernel_that_crashes_is_recorded_under_bounds_checks() {
    let source = "kernel void k(global const float *in, global float *out) {\nlong id = get_global_id(0); float sum = 0;\n\
        for (long i = 0; i < 5; i++)\nsum += in[id + (id == 2 && i == 3 ? 1L << 44 : 0)];\nout[id] = sum;\n}\n";
    let sandbox = captured(Sandbox::on_pocl(), source, &["4", "1"]);
    let flags = ["--launch", "k", "--work-item", "2", "--line", "4"];
    let start = assert_dialogue_with(&sandbox, &flags, &[("print i, sum", "i = 3\nsum = 4.5\n")]);
    for words in [
        "note: the kernel crashes, so it runs with bounds checks",
        "note: the first bad access is at line 4, in work-item (2,0,0)\n",
        "Out of bounds: line 4 reads at 0x",
    ] {
        assert!(start.contains(words), "{start}");
    }
}

#[test]
fn images_and_line_directives_work() {
    let sandbox = Sandbox::on_pocl();
    sandbox
        .traced(&[&program("hard_launches"), "plain", "sample"])
        .env("CLTRACE_CAPTURE", "sample")
        .ok();
    assert_dialogue_with(
        &sandbox,
        &[],
        &[
            ("writer out 2 5", "by 1 work-item: (42,0,0)\nWork-item (42,0,0) writes ("),
            ("print read_imagef(in, how, (float2)(1, 1))", " = (36.0, 37.0, 38.0, 39.0)\n"),
        ],
    );
    sandbox
        .traced(&[&program("hard_launches"), "plain", "number"])
        .env("CLTRACE_CAPTURE", "number")
        .ok();
    let start = assert_dialogue_with(
        &sandbox,
        &[],
        &[
            ("break generated.cl:508", "at generated.cl:508\n"),
            ("break 17", "at generated.cl:508\n"),
        ],
    );
    assert!(start.contains("generated.cl:508\tkernel void number("), "{start}");
}
