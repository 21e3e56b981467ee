//! `check` as a command: its text, its flags, and what it does with large and damaged traces.

use crate::support::*;
use serde_json::{Value, json};

fn traced(rule: &str, case: &str) -> (Sandbox, Outcome) {
    let sandbox = Sandbox::on_pocl();
    let outcome = sandbox
        .traced(&[&compile(rule, &[&format!("rules/{rule}.c")], &["-O0", "-lOpenCL"]), case])
        .outcome();
    (sandbox, outcome)
}

fn rules(findings: &[Value]) -> Vec<&str> {
    let mut rules: Vec<_> = findings.iter().map(|it| it["rule"].as_str().unwrap()).collect();
    rules.dedup();
    rules
}

#[test]
fn the_text_reads_like_a_compilers() {
    let (sandbox, run) = traced("failed_call", "past the end");
    let outcome = sandbox.cltrace(&["check", "--disable", "leak,deprecated", TRACE]).outcome();
    let place = marked("rules/failed_call.c", "fault: past the end");
    let (shown, line) = (outcome.stdout(), place.rsplit(':').next().unwrap());
    let lines: Vec<_> = shown.lines().map(str::trim).collect();
    assert!(lines[0].starts_with(
        "error[failed-call]: clEnqueueReadBuffer failed with CL_INVALID_VALUE: offset 4"
    ));
    assert_eq!(lines[1], format!("--> {place} in main"));
    assert!(lines[2].starts_with(&format!("{line} | clEnqueueReadBuffer(queue, a,")));
    assert_eq!(lines[3], "= seen: 3 times");
    assert!(lines[4].starts_with("= help: "));
    assert_eq!(
        (&lines[5..], outcome.status()),
        (&["", "1 error, 0 warnings, 0 pieces of advice"][..], 1)
    );
    run.says(&format!("error[failed-call] at failed_call.c:{line}, 3 times: "))
        .says("`cltrace check t.cltrace` says more");
}

#[test]
fn run_names_the_call_that_the_process_died_in() {
    let outcome = Sandbox::on_pocl().traced(&[&program("ends_by"), "segfault"]).outcome();
    outcome
        .says("error[died-in-call] at ends_by.c:")
        .says("was killed by SIGSEGV while thread")
        .says("was in clBuildProgram");
}

#[test]
fn a_call_that_an_exception_left_is_no_death() {
    let sandbox = Sandbox::on_mock();
    sandbox
        .traced(&[&compile("throws", &["programs/throws_from_callback.cpp"], &["-lOpenCL"])])
        .ok();
    assert!(number(&sandbox.summary()["never_returned"]) > 0);
    assert!(!rules(&sandbox.findings()).contains(&"died-in-call"));
}

#[test]
fn rules_can_be_switched_off_or_made_fatal() {
    let (sandbox, _) = traced("redundant_sync", "between launches");
    let with =
        |flags: &str| sandbox.findings_with(&flags.split(' ').chain([TRACE]).collect::<Vec<_>>());
    assert!(rules(&with("--disable leak")).contains(&"redundant-sync"));
    assert_eq!(rules(&with("--disable advice,deprecated")), ["leak"]);
    let fatal = with("--disable all --fatal redundant-sync");
    assert_eq!(json!([rules(&fatal), fatal[0]["severity"]]), json!([["redundant-sync"], "error"]));
    assert_eq!(with("--fatal warnings")[0]["severity"], "error");
    let misspelt = sandbox.cltrace(&["check", "--fatal", "leaks", TRACE]).outcome();
    assert_eq!(misspelt.says("similar value exists: 'leak'").status(), 2);
}

#[test]
fn repeats_fold_across_processes() {
    let (sandbox, app) = (
        Sandbox::on_pocl(),
        compile("failed_call", &["rules/failed_call.c"], &["-O0", "-lOpenCL"]),
    );
    sandbox.traced(&["sh", "-c", "$0 'past the end'; $0 'past the end'", &app]).ok();
    assert_eq!(sandbox.findings()[0]["count"], 6);
}

#[test]
fn an_incomplete_trace_leaves_a_race_in_doubt() {
    let (sandbox, _) = traced("queue_race", "event");
    assert_eq!(
        json!([sandbox.findings()[0]["severity"], sandbox.findings()[0]["possible"]]),
        json!(["error", false])
    );
    sandbox.write(TRACE, [sandbox.read(TRACE), b"not a frame".into()].concat());
    let finding = sandbox.findings().into_iter().find(|it| it["rule"] == "queue-race").unwrap();
    assert_eq!(finding["severity"], "warning");
    assert!(finding["message"].as_str().unwrap().starts_with("possible: "));
}

#[test]
fn the_applications_text_cannot_steer_the_terminal() {
    let sandbox = Sandbox::on_pocl();
    let app = compile_source(
        "hostile",
        &format!(
            "#include \"{}\"\nint main(void) {{ set_up(0); clCreateKernel(program, \"\\033[2J\\n\", NULL); /* \x1b[2J */ }}",
            text(repository("tests/programs/setup.h"))
        ),
        &["-lOpenCL"],
    );
    assert!(!sandbox.traced(&[&app]).ok().stderr().contains('\x1b'));
    let shown = sandbox.cltrace(&["check", TRACE]).env("CLICOLOR_FORCE", "1").outcome().stdout();
    assert!(
        shown.contains("no kernel `\\u{1b}[2J\\n`")
            && !shown.contains("\x1b[2J")
            && shown.contains("\x1b[31m"),
        "{shown}"
    );
}

#[test]
fn memory_follows_the_live_objects_and_not_the_commands() {
    let sandbox = Sandbox::on_mock();
    let peak = |count, timing| {
        sandbox
            .preloaded(&[&program("many_commands"), count])
            .env("CLTRACE_DEVICE_TIMING", timing)
            .ok();
        sandbox.reader_memory("check")
    };
    let [few, many] = ["100000", "600000"].map(|count| peak(count, "off"));
    // Sixteen bytes for each further command would exceed this. Only a quarter of them need as much:
    // those that an out-of-order queue holds with nothing waiting for them.
    assert!(many < few + (7 << 20), "{few} and {many} bytes");
    // Commands are held until their times were read, and when that is varies from run to run.
    let timed = peak("600000", "all");
    assert!(timed < 512 << 20, "{timed} bytes");
    let races: Vec<_> =
        sandbox.findings().into_iter().filter(|it| it["rule"] == "queue-race").collect();
    assert_eq!(races.iter().map(|it| number(&it["count"])).sum::<u64>(), 149_999);
}

#[test]
fn the_slow_example_gets_advice_and_the_fast_one_none() {
    let sandbox = Sandbox::on_pocl().with("CLTRACE_HASH_TRANSFERS", "on");
    let [slow, fast] = ["heat_slow", "heat_fast"].map(|name| {
        let printed = sandbox
            .traced(&[&compile(name, &[&format!("../examples/{name}.c")], &["-lOpenCL"])])
            .ok();
        // Whether the host keeps up depends on the machine's load.
        (printed.stdout(), sandbox.findings_with(&["--disable", "device-idle,small-launch", TRACE]))
    });
    assert_eq!((&slow.0, json!(fast.1)), (&fast.0, json!([])));
    let savings: Vec<_> = slow.1[1..].iter().map(|it| number(&it["saving_ns"])).collect();
    assert!(savings.is_sorted_by(|a, b| a >= b), "{savings:?}");
    let mut found = rules(&slow.1);
    found.sort();
    let expected = "allocation-churn blocking-write leak rebuild redundant-sync redundant-transfer work-group-size";
    assert_eq!(found.join(" "), expected);
}

#[test]
fn a_group_takes_each_finding_of_deprecated_by_its_severity() {
    let (sandbox, _) = traced("deprecated", "marker");
    let severities = |flags: &[&str]| -> Value {
        let all = sandbox.findings_with(&[flags, &[TRACE]].concat());
        let own = all.into_iter().filter(|it| it["rule"] == "deprecated");
        let mut severities: Vec<_> = own.map(|it| it["severity"].clone()).collect();
        severities.dedup();
        severities.into()
    };
    assert_eq!(severities(&[]), json!(["warning", "advice"]));
    assert_eq!(severities(&["--disable", "Advice"]), json!(["warning"]));
    assert_eq!(severities(&["--disable", "warnings"]), json!(["advice"]));
    assert_eq!(severities(&["--fatal", "warnings"]), json!(["error", "advice"]));
    assert_eq!(severities(&["--disable", "DEPRECATED"]), json!([]));
}

#[test]
fn nothing_to_check_is_no_pass() {
    let (sandbox, _) = traced("deprecated", "marker");
    let late = sandbox.cltrace(&["check", "--since", "1000s", TRACE]).outcome();
    assert_eq!(late.says("nothing to check").status(), 2);
    sandbox.traced(&["true"]).ok();
    let empty = sandbox.cltrace(&["check", "--json", TRACE]).outcome();
    assert_eq!(empty.says("the trace has no OpenCL call").status(), 2);
}

#[test]
fn a_finding_can_be_suppressed_by_rule_and_place() {
    let (sandbox, _) = traced("queue_race", "event");
    let place = marked("rules/queue_race.c", "fault: event");
    let entry = format!("queue-race:rules/{}", place.rsplit("/rules/").next().unwrap());
    let check = |flags: &[&str]| sandbox.cltrace(&[&["check", TRACE], flags].concat()).outcome();
    let outcome = check(&["--suppress", &entry]);
    assert!(outcome.stdout().ends_with("; 1 finding suppressed\n"), "{}", outcome.stdout());
    assert_eq!(outcome.status(), 0);
    for other in ["queue-race:queue_race.c:1", "queue-race:race.c", "stuck-wait:queue_race.c"] {
        let outcome = check(&["--suppress", other]);
        assert!(outcome.stdout().contains(&format!("the suppression {other} matches no finding")));
        assert_eq!(outcome.status(), 1);
    }

    sandbox.write("known", format!("\u{FEFF}# Known\r\n\r\n {entry} # harmless\r\nLeak:gone.c:3"));
    let report: Value =
        serde_json::from_slice(&check(&["--json", "--suppressions", "known"]).0.stdout).unwrap();
    assert_eq!(
        json!([report["suppressed"], report["unused_suppressions"], report["unexamined"]]),
        json!([1, ["Leak:gone.c:3"], []])
    );
    sandbox.write("known", "\nqueue-races:a.c:1");
    assert_eq!(check(&["--suppressions", "known"]).says("line 2").says("no rule").status(), 2);
}
