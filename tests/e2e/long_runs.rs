//! Recording a part of a run, marked ranges, and watching a run.

use crate::support::*;
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

/// `steps` under `run`, waiting to be told to go on.
struct Steps(Child);

impl Steps {
    fn start(sandbox: &Sandbox, flags: &[&str], count: &str) -> Self {
        let program = program("steps");
        let args = [&["run", "-o", TRACE], flags, &["--", &program, count]].concat();
        Self(sandbox.cltrace(&args).stdin(Stdio::piped()).start())
    }

    fn take(&mut self, count: u32) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{count}").unwrap();
        assert!(
            BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap()
                > 0
        );
    }

    fn end(self) {
        assert!(self.0.wait_with_output().unwrap().status.success());
    }
}

/// Objects have their names, nothing counts as lost, and `check` raises no alarm.
#[track_caller]
fn assert_sound(sandbox: &Sandbox, caveat: &str) -> Dump {
    let dump = sandbox.dump();
    assert!(dump.of_type("loss").is_empty() && dump.warnings.contains(caveat), "{}", dump.warnings);
    for launch in dump.calls("clEnqueueNDRangeKernel") {
        assert_eq!(launch["args"]["command_queue"], "queue#1");
    }
    let commands = dump.of_type("command");
    assert!(
        commands.iter().any(|it| it["kernel"] == "k"
            && it["device_name"].is_string()
            && it["end_ns"].is_u64())
    );
    assert_eq!(sandbox.findings().iter().find(|it| it["severity"] != "advice"), None);
    dump
}

#[test]
fn only_the_chosen_functions_are_recorded() {
    let sandbox = Sandbox::on_pocl();
    Steps::start(&sandbox, &["--functions", "clEnqueue*,!*Read*"], "4").end();
    let dump = assert_sound(&sandbox, "only clEnqueue*,!*Read*");
    let counts =
        ["clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "clSetKernelArg", "clCreateKernel"];
    assert_eq!(counts.map(|function| dump.calls(function).len()), [4, 0, 0, 1]);
    sandbox
        .cltrace(&["run", "--functions", "clEnque", "--", "true"])
        .refuses(2, "matches no OpenCL function");
}

#[test]
fn recording_is_paused_and_resumed_from_outside() {
    let sandbox = Sandbox::on_pocl();
    let mut steps = Steps::start(&sandbox, &["--start-after", "never"], "3");
    for order in ["resume", "pause", "resume"] {
        sandbox.cltrace(&[order, TRACE]).ok().says("1 process");
        steps.take(2);
    }
    steps.end();
    let dump = assert_sound(&sandbox, "paused");
    assert_eq!((dump.steps(), dump.of_type("range").len()), (vec![3, 4, 7, 8], 8));
    sandbox.cltrace(&["pause", TRACE]).refuses(2, "no process is recording");
}

#[test]
fn recording_starts_late_and_stops_early() {
    let sandbox = Sandbox::on_mock();
    let mut steps = Steps::start(&sandbox, &["--start-after", "300ms"], "0");
    eventually(|| (steps.take(1), !sandbox.dump().steps().is_empty()).1);
    steps.end();
    assert_sound(&sandbox, "paused");

    let mut steps = Steps::start(&sandbox, &["--stop-after", "300ms"], "0");
    eventually(|| sandbox.dump().warnings.contains("paused"));
    steps.take(5);
    steps.end();
    assert_eq!(sandbox.dump().steps(), [0; 0]);
    assert_eq!(sandbox.findings().iter().find(|it| it["severity"] != "advice"), None);
}

#[test]
fn a_flight_recorder_keeps_the_last_records_in_flat_space() {
    let sandbox = Sandbox::on_mock();
    let on_disk = || {
        sandbox.files().iter().map(|name| sandbox.path(name).metadata().unwrap().len()).sum::<u64>()
    };
    let mut steps = Steps::start(&sandbox, &["--keep-last", "1"], "20000");
    let early = on_disk();
    for _ in 0..20 {
        steps.take(10_000);
    }
    // Unbounded, these steps take ten times as much; the slack is for a writer that lags.
    assert!(on_disk() < early + (4 << 20), "{early}, then {}", on_disk());
    steps.end();
    let kept = assert_sound(&sandbox, "only the last 1").steps();
    assert!((1000..20_000).contains(&kept.len()), "{}", kept.len());
    assert!(kept.iter().copied().eq(kept[0]..220_000));
}

#[test]
fn a_flight_recorder_survives_a_crash() {
    let sandbox = Sandbox::on_mock().with("CLTRACE_KEEP_LAST", "1");
    assert_eq!(sandbox.preloaded(&[&program("steps"), "50000", "abort"]).outcome().status(), 134);
    let kept = assert_sound(&sandbox, "only the last 1").steps();
    assert!(kept[0] > 0 && kept.iter().copied().eq(kept[0]..50_000));
}

#[test]
fn marked_ranges_are_in_the_summary_and_the_timelines() {
    let sandbox = Sandbox::on_pocl();
    sandbox.compare(&[&program("steps"), "3"], |dump| {
        let ranges = dump.of_type("range");
        let (inner, outer) = (ranges[0], ranges[1]);
        assert_eq!(
            json!([ranges.len(), inner["depth"], outer["depth"], outer["name"]]),
            json!([6, 1, 0, "step"])
        );
        let launch = dump.calls("clEnqueueNDRangeKernel")[0];
        let times = [
            &outer["start_ns"],
            &inner["start_ns"],
            &launch["start_ns"],
            &inner["end_ns"],
            &outer["end_ns"],
        ];
        assert!(times.map(number).is_sorted());
    });
    let row = &sandbox.summary()["ranges"][1];
    assert_eq!(json!([row["range"], row["count"]]), json!(["solve \x1b[2J", 3]));
    assert_eq!(row["device_ns"], sandbox.summary()["kernels"][0]["total_ns"]);
    for reader in ["summary", "dump"] {
        let shown = sandbox.cltrace(&[reader, TRACE]).ok().stdout();
        assert!(shown.contains("solve") && !shown.contains('\x1b'), "{shown}");
    }
    let timeline = sandbox.cltrace(&["convert", TRACE, "--to", "chrome", "-o", "-"]).ok().stdout();
    assert_eq!(timeline.matches("\"name\":\"step\"").count(), 3);
}

#[test]
fn top_shows_a_growing_trace_and_gives_the_terminal_back() {
    let sandbox = Sandbox::on_mock();
    let mut steps = Steps::start(&sandbox, &[], "3");
    let mut terminal =
        Terminal::start(sandbox.cltrace(&["top", "--interval", "100ms", TRACE]), 24, 120);
    let launches = |count: &'static str| {
        move |screen: &str| {
            screen.lines().any(|line| line.starts_with("k ") && line.contains(count))
        }
    };
    terminal.wait_until(launches(" 3 ")).shows("1 of 1 process running", "q quits");
    steps.take(774);
    terminal.wait_until(launches(" 777 ")).shows("device to host", "q quits");
    steps.end();
    terminal.shows("0 of 1 process running", "q quits").press("q");
    assert!(terminal.child.wait().unwrap().success() && terminal.echoes());
}

#[test]
fn top_shows_the_call_that_hangs() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "hang");
    let mut child = sandbox.preloaded(&[&program("flushes")]).start();
    let shown = sandbox.cltrace(&["top", "--once", "--interval", "50ms", TRACE]).ok().stdout();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(shown.split_once("in flight").unwrap().1.contains("clFlush"), "{shown}");
}

#[test]
fn following_a_trace_gives_every_call_once() {
    let sandbox = Sandbox::on_mock();
    let mut steps = Steps::start(&sandbox, &[], "3");
    let output = std::fs::File::create(sandbox.path("followed")).unwrap();
    let follower =
        sandbox.cltrace(&["dump", "--json", "--follow", TRACE]).stdout(output).spawn().unwrap();
    eventually(|| !sandbox.read("followed").is_empty());
    for _ in 0..10 {
        steps.take(300);
    }
    steps.end();
    let mut outcome = Outcome(follower.wait_with_output().unwrap());
    outcome.0.stdout = sandbox.read("followed");
    let (followed, whole) = (Dump::parse(&outcome), sandbox.dump());
    assert_eq!((outcome.status(), followed.functions()), (0, whole.functions()));
    assert_eq!(followed.of_type("command").len(), whole.of_type("command").len());
}

#[test]
fn a_flight_recorder_follows_objects_from_thread_to_thread() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("hands_over")]).env("CLTRACE_KEEP_LAST", "1").ok();
    let (dump, summary) = (assert_sound(&sandbox, "only the last 1"), sandbox.summary());
    assert_eq!(json!([summary["peak_memory_bytes"], summary["never_returned"]]), json!([0, 0]));
    // The main thread's 111 is in the trace, and the 222 that replaced it is not.
    assert_eq!(dump.of_type("command")[0]["args"][0]["value"], json!(null));
}
