//! Other people's programs, on Intel's runtime for CPUs.

use crate::device_timing::{commands, duration, reasons};
use crate::real_programs::FFMPEG;
use crate::support::*;
use serde_json::{Value, json};

/// Runs a program traced and untraced, and holds each reader against the calls. Returns its output
/// and the summary.
fn read_in_every_way(argv: &[&str]) -> (String, Value) {
    let sandbox = Sandbox::on_intel();
    let printed = sandbox.command(argv).ok().stdout();
    let traced = sandbox.traced(argv).ok();
    assert_eq!(traced.says("exited with status 0").stdout(), printed);
    let (dump, summary) = (sandbox.dump(), sandbox.summary());
    let (calls, commands) = (dump.of_type("call"), commands(&dump));
    let enqueues = calls.iter().filter(|it| it["function"].to_string().contains("clEnqueue"));
    assert_eq!(json!([summary["commands"], summary["untimed"]]), json!([enqueues.count(), {}]));
    let launches = commands.iter().filter(|command| command["kernel"].is_string());
    let kernels = summary["kernels"].as_array().unwrap();
    assert_eq!(
        kernels.iter().map(|kernel| number(&kernel["total_ns"])).sum::<u64>(),
        launches.map(|launch| duration(launch)).sum::<u64>()
    );
    assert!(summary["drivers"][0].to_string().contains("Intel(R) OpenCL"), "{summary}");

    for finding in sandbox.findings() {
        assert_ne!(finding["severity"], "error", "{finding}");
        // The runtime prefers multiples of 128 for every kernel. Those are no lanes.
        assert!(!finding["message"].as_str().unwrap().contains("128 lanes"), "{finding}");
    }
    sandbox.cltrace(&["report", TRACE, "-o", "report.html"]).ok();
    (printed, summary)
}

fn script(name: &str) -> (String, Value) {
    read_in_every_way(&[&python(), &text(repository("tests/programs").join(name))])
}

fn row<'a>(table: &'a Value, key: &str, name: &str) -> &'a Value {
    let found = table.as_array().unwrap().iter().find(|row| row[key].to_string().contains(name));
    found.unwrap_or_else(|| panic!("no {name} in {table}"))
}

#[test]
fn ffmpeg() {
    let (printed, summary) = read_in_every_way(&FFMPEG.split_whitespace().collect::<Vec<_>>());
    assert!(printed.starts_with("MD5="));
    // 25 frames of three planes.
    assert_eq!(row(&summary["kernels"], "kernel", "unsharp")["count"], 75);
    let uploads = row(&summary["transfers"], "direction", "host to device");
    assert_eq!(uploads["bytes"], 25 * 320 * 240 * 3 / 2);
}

#[test]
fn openmm() {
    let (printed, summary) = script("uses_openmm.py");
    assert!(printed.trim().parse::<i32>().unwrap() < 0);
    assert_eq!(row(&summary["kernels"], "kernel", "integrateVerletPart1")["count"], 30);
}

#[test]
fn dpnp() {
    let (printed, summary) = script("uses_dpnp.py");
    assert_eq!(printed, "0.0\n2e+06\n4e+06\n");
    assert_eq!(row(&summary["kernels"], "kernel", "multiply")["count"], 3);
    for direction in ["host to device", "device to host"] {
        // It sends the arrays' shapes and strides too.
        let bytes = number(&row(&summary["transfers"], "direction", direction)["bytes"]);
        assert!((12_000_000..12_001_000).contains(&bytes), "{bytes}");
    }
}

#[test]
fn dpnp_has_readable_names_and_python_lines_and_replays_as_equal() {
    let (sandbox, script) = (Sandbox::on_intel(), text(repository("tests/programs/uses_dpnp.py")));
    sandbox.traced(&[&python(), &script]).env("CLTRACE_CAPTURE_ALL", "on").ok();
    let listing = sandbox.cltrace(&["dump", TRACE]).ok().stdout();
    assert!(listing.contains("ran USM copy") && listing.contains("ran multiply_"), "{listing}");
    let dump = sandbox.dump();
    let launch = dump.of_type("command").into_iter().find(|it| it["kernel"].is_string()).unwrap();
    assert!(launch["kernel"].as_str().unwrap().starts_with("_ZTS"));
    assert!(launch["readable_name"].as_str().unwrap().chars().count() <= 60);
    assert_eq!(launch["location"], format!("{script}:9"));
    assert!(sandbox.cltrace(&["replay", "--all", TRACE]).ok().stdout().contains("all equal"));
}

#[test]
fn markers_are_timed_and_the_application_cannot_tell_that_its_queues_profile() {
    Sandbox::on_intel().compare(&[&program("asks_about_profiling")], |dump| {
        assert_eq!(reasons(&dump), [None, Some("its function gives no event")].repeat(5));
    });
}

#[test]
fn check_finds_mistakes_with_usm() {
    let (sandbox, app) = (Sandbox::on_intel(), program("misuses_usm"));
    let errors = |mistake| {
        sandbox.traced(&[&app, mistake]).outcome();
        Vec::from_iter(sandbox.findings().into_iter().filter(|it| it["severity"] == "error"))
    };
    assert_eq!(errors("none"), Vec::<Value>::new());
    assert_eq!(row(&sandbox.summary()["transfers"], "direction", "device to host")["bytes"], 2032);
    for (mistake, rule, words) in [
        ("race", "queue-race", "reads the shared memory at"),
        ("overrun", "failed-call", "size 1024 from src_ptr, 16 bytes in, is past the end of"),
        ("freed", "use-after-release", "which was freed at"),
    ] {
        let found = errors(mistake);
        assert_eq!(json!([found.len(), found[0]["rule"]]), json!([1, rule]), "{found:#?}");
        assert_eq!(found[0]["location"], marked("programs/misuses_usm.c", mistake));
        assert!(found[0]["message"].as_str().unwrap().contains(words), "{found:#?}");
    }
}
