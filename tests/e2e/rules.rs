//! Each rule of `check` names the line at fault in a program of tests/rules, and has nothing to say
//! of that program's twin.

mod advice;
mod arguments;
mod failed_calls;
mod kernel_races;
mod ordering;

use crate::support::*;
use serde_json::{Value, json};

/// A rule, with its program.
struct Trial {
    rule: &'static str,
    program: String,
    sandbox: Sandbox,
}

impl Trial {
    fn of(rule: &'static str, sandbox: Sandbox) -> Self {
        let name = rule.replace('-', "_");
        let program = compile(&name, &[&format!("rules/{name}.c")], &["-O0", "-lOpenCL"]);
        Self { rule, program, sandbox: sandbox.with("POCL_MAX_PTHREAD_COUNT", "2") }
    }

    fn on_pocl(rule: &'static str) -> Self {
        Self::of(rule, Sandbox::on_pocl())
    }

    /// The findings of the rule, and the warnings and errors of all rules but `leak`.
    fn run(&self, args: &[&str]) -> Vec<Value> {
        self.sandbox.traced(&[&[&self.program[..]], args].concat()).outcome();
        let is_of_note = |it: &Value| {
            it["rule"] == self.rule || (it["severity"] != "advice" && it["rule"] != "leak")
        };
        self.sandbox.findings().into_iter().filter(is_of_note).collect()
    }

    fn line(&self, case: &str) -> String {
        marked(&format!("rules/{}.c", self.rule.replace('-', "_")), &format!("fault: {case}"))
    }

    /// Asserts that the case has one finding of the rule, and its twin none. Returns the finding.
    #[track_caller]
    fn finds(&self, case: &str, severity: &str, words: &str) -> Value {
        let all = self.run(&[case]);
        let at_fault = |it: &&Value| it["rule"] == self.rule && it["location"] == self.line(case);
        let [finding] = all.iter().filter(at_fault).collect::<Vec<_>>()[..] else {
            panic!("{case}: {all:#?}")
        };
        assert!(
            finding["message"].as_str().unwrap().contains(words),
            "{words:?} is not in {finding:#}"
        );
        assert_eq!(finding["severity"], severity, "{finding:#}");
        // The programs share some calls that have been deprecated.
        let twin = self.run(&[case, "fixed"]);
        let is_shared = |it: &Value| {
            it["location"].as_str().unwrap().contains("scene.h") && it["rule"] == "deprecated"
        };
        assert!(twin.iter().all(is_shared), "{case}, fixed: {twin:#?}");
        finding.clone()
    }
}

#[test]
fn use_after_release() {
    let trial = Trial::of("use-after-release", Sandbox::on_mock());
    trial.finds(
        "transfer",
        "error",
        "clEnqueueReadBuffer uses buffer#3, which was released at use_after_release.c:",
    );
    trial.finds("argument", "error", "whose argument 1 is buffer#3, which was released");
    let trial = Trial::on_pocl("use-after-release");
    trial.finds("twice", "error", "clReleaseProgram releases program#1 again");
    trial.finds("lingering", "warning", "clCreateKernel uses program#1");
    trial.finds(
        "shared",
        "warning",
        "possible: clSetKernelArgSVMPointer uses the shared memory at",
    );
    assert_eq!(json!(trial.run(&["innocent"])), json!([]));
}

#[test]
fn leak() {
    let trial = Trial::on_pocl("leak");
    let finding = trial.finds(
        "buffers",
        "warning",
        "3 buffers, 6000 bytes (5.86 KiB) in all, were never released",
    );
    assert_eq!(
        json!([finding["count"], finding["objects"][2]["object"], finding["objects"][2]["bytes"]]),
        json!([3, "buffer#5", 3000])
    );
    trial.finds("event", "warning", "event#1 was never released");
    trial.finds("shared", "warning", ", 512 bytes, was never released");
}

#[test]
fn deprecated_depends_on_the_platform() {
    Trial::on_pocl("deprecated").finds(
        "marker",
        "warning",
        "clEnqueueMarker has been deprecated since OpenCL 1.2",
    );
    let old = Trial::of("deprecated", Sandbox::on_mock().with("MOCK_VERSION", "1.1"));
    assert_eq!(json!(old.run(&["marker"])), json!([]));
    assert_eq!(old.sandbox.dump().call("clEnqueueMarker")["status"], "CL_SUCCESS");
}

#[test]
fn died_in_call_names_the_kernels_in_flight() {
    let finding = Trial::on_pocl("died-in-call").finds(
        "kernel",
        "error",
        "was killed by SIGSEGV while thread",
    );
    let message = finding["message"].as_str().unwrap();
    assert!(
        message.contains("in clFinish") && message.contains("kernel `wild` on queue#1"),
        "{message}"
    );
    assert!(!message.contains("peek"), "{message}");
}

#[test]
fn a_death_outside_any_call_names_every_kernel_in_flight() {
    let trial = Trial::of("died-in-call", Sandbox::on_mock().with("CLTRACE_DEVICE_TIMING", "off"));
    let finding = trial.finds("outside a call", "error", "SIGSEGV outside any OpenCL call");
    assert!(finding["message"].as_str().unwrap().contains("kernel `wild`"), "{finding:#}");
    let twin = trial.sandbox.cltrace(&["check", TRACE]).ok().stdout();
    assert!(twin.ends_with(", which was killed by SIGSEGV\n"), "{twin}");
    trial.sandbox.traced(&[&trial.program, "outside a call"]).outcome().says("kernel `wild`");
}

#[test]
fn version_mismatch() {
    let trial = Trial::of("version-mismatch", Sandbox::on_mock().with("MOCK_VERSION", "1.1"));
    trial.finds(
        "device",
        "error",
        "clRetainDevice needs OpenCL 1.2, but the platform \"mock 0\" is OpenCL 1.1",
    );
    trial.finds("queue", "error", "clEnqueueBarrierWithWaitList needs OpenCL 1.2");
}

#[test]
fn stuck_wait_in_a_killed_process() {
    let trial = Trial::on_pocl("stuck-wait");
    let finding = trial.finds(
        "user event",
        "error",
        "held back by the user event event#1, created at stuck_wait.c:5, which no one set",
    );
    assert!(finding["message"].as_str().unwrap().contains("kernel `copy` on queue#1"));
    trial.finds(
        "kernel",
        "warning",
        "clEnqueueReadBuffer never returned: it was waiting for kernel `spin`",
    );
}

#[test]
fn stuck_wait_in_a_running_process() {
    let trial = Trial::on_pocl("stuck-wait");
    let mut child = trial.sandbox.preloaded(&[&trial.program, "running"]).start();
    let certain = (0..200).find_map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        trial.sandbox.findings().into_iter().find(|it| it["severity"] == "error")
    });
    child.kill().unwrap();
    child.wait().unwrap();
    let finding = certain.unwrap();
    assert_eq!(
        json!([finding["rule"], finding["location"]]),
        json!(["stuck-wait", trial.line("running")])
    );
    assert!(finding["message"].as_str().unwrap().contains("clFinish has not returned for"));
}

#[test]
fn the_manual_has_every_rule_with_an_example_and_a_fix() {
    let help = Sandbox::on_mock().cltrace(&["check", "--help"]).ok().stdout();
    let manual = std::fs::read_to_string(repository("docs/rules.md")).unwrap();
    let mut count = 0;
    for entry in repository("tests/rules").read_dir().unwrap() {
        let name = text(entry.unwrap().file_name());
        let Some(rule) = name.strip_suffix(".c").map(|rule| rule.replace('_', "-")) else {
            continue;
        };
        assert!(help.contains(&format!("- {rule}:")), "{rule}");
        let section =
            manual.split(&format!("### `{rule}`\n")).nth(1).unwrap().split("\n#").next().unwrap();
        assert!(section.contains("```diff\n") && section.contains("\n+"), "{rule}");
        count += 1;
    }
    // That one is about a driver, and has its tests in driver_loading.rs.
    assert!(manual.contains("### `driver-not-loaded`\n"));
    // These need checked kernels, and have their tests with `sanitize`.
    for entry in help.split("\n          - ").filter(|entry| entry.ends_with("(sanitize)")) {
        let rule = entry.split(':').next().unwrap();
        assert!(manual.contains(&format!("### `{rule}`\n")), "{rule}");
        count += 1;
    }
    assert_eq!(count + 1, help.matches("\n          - ").count() - 3);
}
