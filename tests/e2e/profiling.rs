//! `cltrace profile` counts what a kernel does, line by line, and says what to change.

use crate::support::*;
use serde_json::{Value, json};
use std::io::Write;
use std::process::Stdio;

const KERNELS: &str = "tests/programs/counted_kernels.cl";

/// The profile of one kernel of [`KERNELS`].
struct Profile(Value);

fn captured(sandbox: &Sandbox, file: &str, kernel: &str) {
    let application = program("launches_by_comments");
    sandbox
        .cltrace(&["run", "-o", TRACE, "--capture", kernel, "--", &application, file, kernel])
        .ok();
}

fn launches(outcome: &Outcome) -> Vec<Value> {
    let all: Value = serde_json::from_str(&outcome.stdout()).unwrap();
    all["launches"].as_array().unwrap().clone()
}

impl Profile {
    fn of_trace(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self(
            launches(&sandbox.cltrace(&[&["profile", TRACE, "--json"], flags].concat()).ok())
                .remove(0),
        )
    }

    fn on(sandbox: &Sandbox, kernel: &str, gpu: &str) -> Self {
        captured(sandbox, &text(repository(KERNELS)), kernel);
        Self::of_trace(sandbox, &["--as", gpu])
    }

    fn of(kernel: &str) -> Self {
        Self::on(&Sandbox::on_pocl(), kernel, "sm_90")
    }

    /// The entries of a list that are at the line with this comment.
    fn at(&self, list: &str, comment: &str) -> Vec<&Value> {
        let source = std::fs::read_to_string(repository(KERNELS)).unwrap();
        let number =
            1 + source.lines().position(|it| it.contains(&format!("/* {comment} */"))).unwrap();
        let location = format!("program1.cl:{number}");
        self.0[list]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["kernel_location"] == *location)
            .collect()
    }

    /// Asserts the values that a line has for some keys.
    #[track_caller]
    fn has(&self, comment: &str, keys: &[&str], expected: Value) {
        let line = self.at("lines", comment)[0];
        assert_eq!(Value::from_iter(keys.iter().map(|key| line[key].clone())), expected, "{line}");
    }

    /// Asserts that a line has one finding, of this rule, with these words.
    #[track_caller]
    fn advises(&self, comment: &str, rule: &str, message: &str, help: &str) {
        let [finding] = self.at("findings", comment)[..] else { panic!("{}", self.0["findings"]) };
        assert_eq!(finding["rule"], rule);
        let has = |key: &str, words: &str| finding[key].as_str().unwrap().contains(words);
        assert!(has("message", message) && has("help", help), "{finding}");
    }
}

const SECTORS: &[&str] = &["executions", "global_sectors", "ideal_global_sectors"];
const PASSES: &[&str] = &["executions", "local_passes", "ideal_local_passes"];
const LANES: &[&str] = &["executions", "active_lane_share"];

#[test]
fn sectors_are_counted_for_each_line() {
    // The launch has 32 warps, and 32 floats fill 4 sectors.
    let sandbox = Sandbox::on_pocl();
    let profile = Profile::on(&sandbox, "accesses", "sm_90");
    profile.has("one load", SECTORS, json!([1024, 128, 128]));
    profile.has("a field", SECTORS, json!([1024, 1024, 128]));
    profile.has("not aligned", SECTORS, json!([1024, 160, 128]));
    profile.has("a broadcast", SECTORS, json!([1024, 32, 32]));
    profile.has("two components", SECTORS, json!([1024, 512, 512]));
    profile.has("two loads", SECTORS, json!([1024, 512, 256]));
    profile.has("an update", SECTORS, json!([1000, 250, 250]));
    // The test has all lanes, and the `return` has 24 in one warp.
    profile.has("the guard", LANES, json!([1024, 0.992424]));
    profile.has("in a function", LANES, json!([1000, 0.976563]));
    profile.advises(
        "a field",
        "uncoalesced",
        "`bodies[i].mass` uses 4 of every 32 bytes",
        "own array",
    );
    assert!(
        ["one load", "not aligned", "a broadcast"]
            .iter()
            .all(|it| profile.at("findings", it).is_empty())
    );

    let launch = &profile.0;
    assert_eq!(
        launch["operations"],
        json!({"half": 0, "float": 7 * 1024 + 2000, "double": 0, "integer": 0})
    );
    assert_eq!(launch["bytes_read"], (4 * 4 + 16 + 8) * 1024 + 4000);
    assert_eq!(launch["bytes_written"], 4000);
    assert_eq!(launch["footprint_bytes"], (4 + 4 + 8 + 16) * 1024 + 4000);
    assert_eq!([&launch["time_ns"], &launch["sampling"]["is_exact"]], [&Value::Null, &json!(true)]);

    // A wavefront of this GPU has 64 lanes, and its cache lines have 64 bytes.
    let profile = Profile::of_trace(&sandbox, &["--as", "gfx906"]);
    profile.has("a field", SECTORS, json!([1024, 512, 64]));
    profile.has("two loads", SECTORS, json!([1024, 128, 128]));
}

#[test]
fn passes_over_the_banks_and_barriers_are_counted() {
    // The launch has 128 warps.
    let profile = Profile::of("transposes");
    profile.has("along a row", PASSES, json!([4 * 4096, 512, 512]));
    profile.has("down a column", PASSES, json!([4096, 32 * 128, 128]));
    profile.has("down a padded column", PASSES, json!([4096, 128, 128]));
    profile.has("the barrier", &["barriers"], json!([4096]));
    profile.advises(
        "down a column",
        "bank-conflict",
        "`tile[x][y]` takes 32 passes",
        "from 32 to 33",
    );
    assert_eq!(profile.0["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn lanes_part_and_meet_again_as_in_a_warp_on_any_driver() {
    for sandbox in [Sandbox::on_pocl(), Sandbox::on_intel()] {
        let profile = Profile::on(&sandbox, "diverges", "sm_90");
        profile.has("a quarter", LANES, json!([128 * 100, 0.25]));
        profile.has("a half", LANES, json!([256, 0.5]));
        // Each of the 16 warps runs it 16 times, with 31, 29, ... and 1 lanes.
        profile.has("a triangle", LANES, json!([16 * 256, 0.5]));
        profile.has("whole warps", LANES, json!([256, 1.0]));
        // 16 warps call it with 8 lanes, and 8 warps with all.
        profile.has("in a function", LANES, json!([384, 0.5]));
        profile.has("two addresses", &["atomics", "atomics_on_one_address"], json!([512, 256]));
        assert_eq!(profile.0["operations"]["double"], 512);
    }
}

#[test]
fn a_large_launch_is_sampled_and_says_so() {
    let profile = Profile::of("is_large");
    profile.has("sampled", LANES, json!([16 << 23, 1.0]));
    // Only the first work-group writes.
    assert_eq!(profile.0["bytes_written"], 256);
    let sampling = &profile.0["sampling"];
    assert!(
        sampling["work_groups"] == 1 << 17
            && sampling["counted_work_groups"].as_u64() < Some(1 << 16)
    );
    assert!(profile.0["notes"].to_string().contains("of its 131,072 work-groups"), "{}", profile.0);
}

#[test]
fn copies_images_and_loops_of_gotos_are_counted() {
    let profile = Profile::of("copies");
    profile.has(
        "a copy",
        &["bytes_read", "global_sectors", "local_passes"],
        json!([4096, 128, 32]),
    );
    profile.has("a pixel", &["bytes_read"], json!([256 * 16]));
    profile.has("by goto", PASSES, json!([3 * 256, 24, 24]));
}

#[test]
fn each_fault_gets_its_rule_and_its_mended_twin_does_not() {
    let cases = [
        (
            "idle-lanes",
            "`i % 4 == 0` differs",
            "if (#) for (int k = 0; k < 50; k++) x = x * x + 1;",
            ["i % 4 == 0", "i / 32 % 4 == 0"],
        ),
        (
            "contended-atomics",
            "one address 1,024 times",
            "atomic_add(counts + #, i);",
            ["(i & 1)", "i"],
        ),
        (
            "accidental-double",
            "`0.1` is a double",
            "for (int k = 0; k < 50; k++) x = x * #;",
            ["0.1", "0.1f"],
        ),
        (
            "private-spill",
            "`own` (256 B)",
            "float own[64] = {0}; for (int k = 0; k < 64; k++) own[#] += x; x = own[3];",
            ["(i + k) % 64", "k"],
        ),
        (
            "few-work-groups",
            "it has 8 work-groups",
            "for (int k = 0; k < #; k++) x = x * x + 1;",
            ["8000", "4"],
        ),
        (
            "divergent-constant",
            "reads 32 different addresses",
            "x += table[#];",
            ["i % 32", "i / 64"],
        ),
    ];
    let source = |twin: usize| {
        let kernels = cases.iter().enumerate().map(|(number, (_, _, body, parts))| {
            format!(
                "// launch k{number}_{twin} 2048 256 floats:2048 ints:2048:1\n\
                 kernel void k{number}_{twin}(global float *out, global int *counts) {{\n\
                 int i = get_global_id(0); float x = out[i];\n{}\nout[i] = x;\n}}\n",
                body.replace('#', parts[twin])
            )
        });
        kernels.collect::<String>()
    };
    let (sandbox, application) = (Sandbox::on_pocl(), program("launches_by_comments"));
    let file = sandbox.write(
        "k.cl",
        format!("constant float table[32] = {{1, 2, 3}};\n{}{}", source(0), source(1)),
    );
    let outcome = sandbox
        .cltrace(&[
            "profile",
            "--as",
            "sm_90",
            "--json",
            "--kernel",
            "*:1",
            "--",
            &application,
            &file,
        ])
        .ok();
    let launches = launches(&outcome);
    for (number, (rule, words, ..)) in cases.iter().enumerate() {
        let [faulty, mended] =
            [0, cases.len()].map(|first| launches[first + number]["findings"].as_array().unwrap());
        let is_it =
            |it: &Value| it["rule"] == *rule && it["message"].as_str().unwrap().contains(words);
        assert!(faulty.iter().any(is_it), "{rule}: {faulty:?}");
        assert!(mended.iter().all(|it| it["rule"] != *rule), "{rule}: {mended:?}");
    }
}

#[test]
fn an_application_runs_twice_with_its_input_and_its_leading_kernel_is_held_against_remembered_peaks()
 {
    let sandbox = Sandbox::on_pocl();
    let cache = sandbox.path("cache");
    let sandbox = sandbox
        .with("POCL_CACHE_DIR", &text(super::support::cache().join("pocl/kcache")))
        .with("XDG_CACHE_HOME", &text(&cache));
    let mut command = sandbox.cltrace(&[
        "profile",
        "--json",
        "-o",
        TRACE,
        "--",
        &program("launches_by_comments"),
        "-",
        "streams",
    ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&std::fs::read(repository(KERNELS)).unwrap()).unwrap();
    let outcome = Outcome(child.wait_with_output().unwrap());
    assert_eq!(
        outcome.says("to capture launch 1 of `streams`").status(),
        0,
        "{}",
        outcome.stderr()
    );
    assert_eq!(outcome.stderr().matches("done\n").count(), 1);
    let launch = &launches(&outcome)[0];
    assert_eq!([&launch["bytes_read"], &launch["bytes_written"]], [8 << 20, 4 << 20]);
    assert_eq!(launch["operations"]["float"], 2 << 20);
    assert!(launch["machine_code"]["instructions"].as_u64() > Some(0), "{launch}");
    assert!(launch["time_ns"].as_u64() > Some(0) && launch["kernel_time_share"] == 1.0, "{launch}");

    // Peaks of our own in its file show how they are used. With these, the launch is far from every limit.
    let file = cache.join("cltrace/peaks").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut peaks: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    for (name, ns) in peaks["nanoseconds"].as_object_mut().unwrap() {
        assert!(ns.as_f64() > Some(0.0));
        *ns = json!(if name.ends_with("8388608 bytes") { 1000.0 } else { 1e-9 });
    }
    std::fs::write(&file, peaks.to_string()).unwrap();
    let launch = Profile::of_trace(&sandbox, &[]).0;
    assert_eq!(json!([launch["bound_by"], launch["at_limit"]]), json!(["memory", false]));
    let memory = &launch["limits"][0];
    assert_eq!(json!([memory["amount"], memory["time_ns"]]), json!([12 << 20, 1000]));
    let shown = sandbox.cltrace(&["profile", TRACE, "--counters"]).ok().stdout();
    assert!(shown.lines().last().unwrap().starts_with("note: no hardware counters: "), "{shown}");
    assert!(
        shown.contains("The nearest is global memory") && shown.contains("y[i] += 2.0f * x[i];"),
        "{shown}"
    );
}

#[test]
fn what_cannot_be_profiled_is_refused_with_the_next_step() {
    let (sandbox, application) = (Sandbox::on_pocl(), program("launches_by_comments"));
    sandbox.traced(&[&application, &text(repository(KERNELS)), "streams"]).ok();
    sandbox.cltrace(&["profile", TRACE]).refuses(2, "`cltrace profile -- APP` captures");
    sandbox
        .cltrace(&["profile", TRACE, "--kernel", "blur"])
        .refuses(2, "no kernel matches `blur`; those with the most time are streams");
    assert_eq!(
        sandbox.cltrace(&["profile", TRACE, "--as", "h100"]).outcome().says("like sm_90").status(),
        2
    );
    assert_eq!(
        sandbox.cltrace(&["profile", "--", "true"]).outcome().says("no OpenCL call").status(),
        2
    );
}
