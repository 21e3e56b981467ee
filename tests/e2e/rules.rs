//! Each rule of `check` names the line at fault in a program of tests/rules, and has nothing to say
//! of that program's twin.

mod kernel_races;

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
fn failed_call_names_the_cause_of_a_failed_transfer() {
    let trial = Trial::on_pocl("failed-call");
    let made = marked("rules/scene.h", "the buffer a");
    let made = made.rsplit('/').next().unwrap();
    let past = format!(
        "CL_INVALID_VALUE: offset 4 + size 262144 is past the end of buffer#1, 262144 bytes, created at {made}"
    );
    assert_eq!(trial.finds("past the end", "error", &past)["count"], 3);
    for (case, words) in [
        ("copy", "dst_offset 8 + size 262144 is past the end of buffer#2"),
        ("overlap", "bytes 0..64 and 32..96 of buffer#1 overlap"),
        ("rectangle", "the region ends at byte 263168, which is past the end of buffer#1"),
        ("image", "origin[1] 0 + region[1] 9 is past the edge of the 16x8x1 image#1"),
        ("pattern", "pattern_size 4 does not divide size 6"),
        ("host access", "has CL_MEM_HOST_WRITE_ONLY"),
        ("unmap", "is not a mapping of buffer#1"),
        ("null", "buffer is NULL"),
        ("wait list", "num_events_in_wait_list is 1, and event_wait_list is NULL"),
        ("contexts", "belongs to context#2, and queue#1 to context#1"),
    ] {
        trial.finds(case, "error", words);
    }
}

#[test]
fn failed_call_names_the_cause_of_a_failed_launch() {
    let trial = Trial::on_pocl("failed-call");
    for (case, words) in [
        ("unset", "argument 1 (`global int *out`) of kernel `copy` is not set"),
        ("divide", "local size 64 does not divide global size 1000, in dimension 0"),
        ("group", "a work-group of 65536 work-items is more than the 4096"),
        ("required", "has reqd_work_group_size [8, 1, 1]"),
        ("index", "arg_index is 2, and kernel `copy` has 2 arguments"),
        ("size", "arg_size is 8, and argument 1 (`float x`) of kernel `eights` takes 4 bytes"),
        ("local", "is local memory, and arg_value is not NULL"),
        ("name", "program#1 has no kernel `kopy`; its source has `copy`, `eights`"),
        ("unbuilt", "has not been built"),
    ] {
        trial.finds(case, "error", words);
    }
}

#[test]
fn failed_call_names_the_cause_of_a_failed_creation_or_query() {
    let trial = Trial::on_pocl("failed-call");
    for (case, words) in [
        ("empty", "size is 0"),
        ("huge", "is more than the device's CL_DEVICE_MAX_MEM_ALLOC_SIZE"),
        ("flags", "CL_MEM_WRITE_ONLY|CL_MEM_READ_ONLY exclude each other"),
        ("host pointer", "flags has CL_MEM_COPY_HOST_PTR, and host_ptr is NULL"),
        ("alignment", "origin 4 is not a multiple of the device's alignment"),
        ("profiling", "does not have CL_QUEUE_PROFILING_ENABLE"),
        ("room", "param_value_size is 2, which is too small for CL_DEVICE_NAME"),
        ("type", "param_value_size is 4, and CL_DEVICE_MAX_WORK_GROUP_SIZE has 8 bytes"),
    ] {
        trial.finds(case, "error", words);
    }
}

#[test]
fn probes_are_no_errors() {
    let trial = Trial::on_pocl("failed-call");
    assert_eq!(json!(trial.run(&["probes"])), json!([]));
    assert_eq!(trial.sandbox.summary()["failed"], 5);
    assert!(
        trial
            .sandbox
            .cltrace(&["check", TRACE])
            .ok()
            .stdout()
            .contains("5 failed calls only asked")
    );
}

#[test]
fn build_failed_has_the_log_and_the_options() {
    let trial = Trial::on_pocl("build-failed");
    let finding =
        trial.finds("source", "error", "\"-DHEIGHT=1\" (clBuildProgram: CL_BUILD_PROGRAM_FAILURE)");
    for key in ["message", "log"] {
        assert!(finding[key].as_str().unwrap().contains("undeclared identifier 'WIDTH'"));
    }
    trial.finds("options", "error", "\"-nonsense\" (clBuildProgram: CL_INVALID_BUILD_OPTIONS)");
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
fn queue_race_knows_every_kind_of_order() {
    let trial = Trial::on_pocl("queue-race");
    trial.finds(
        "event",
        "error",
        "the read buffer on queue#2 reads buffer#2, and kernel `copy` on queue#1",
    );
    for case in ["finish", "barrier", "through a third", "callback", "user event", "release"] {
        trial.finds(case, "error", "reads buffer#1, and the write buffer on");
    }
    trial.finds("long chain", "error", "reads buffer#2, and kernel `copy` on queue#3");
}

#[test]
fn only_a_synchronization_point_orders_other_queues() {
    let trial = Trial::on_pocl("queue-race");
    for (case, reason) in [
        ("blocking write", "a blocking write is all that lies between them"),
        ("before a blocking write", "a blocking write is all that lies between them"),
        ("polling", "a query is no synchronization point"),
    ] {
        let finding = trial.finds(case, "warning", "possible: ").to_string();
        assert!(finding.contains(reason) && finding.contains("clFinish on queue#1"), "{finding}");
    }
    for case in [
        "polled reader",
        "freed by a blocking write",
        "blocking map",
        "blocking copy",
        "behind a gated repeat",
        "long wait list",
        "wide barrier",
        "long run",
        "loose run",
    ] {
        trial.finds(case, "error", "with no order between them");
    }
}

#[test]
fn the_last_line_names_the_races_that_have_no_verdict() {
    let trial = Trial::on_pocl("queue-race");
    let last_line = |args: &[&str]| {
        assert!(trial.run(args).iter().all(|it| it["rule"] != "queue-race"), "{args:?}");
        trial.sandbox.cltrace(&["check", TRACE]).ok().stdout().lines().last().unwrap().to_string()
    };
    for (case, reason) in [
        ("many uses", "with more than 128 unfinished uses"),
        ("many chains", "behind more chains of commands"),
        ("many user events", "among more user events"),
    ] {
        let line = last_line(&[case]);
        assert!(
            line.contains("not examined: races of 1 command") && line.contains(reason),
            "{line}"
        );
        assert!(last_line(&[case, "fixed"]).ends_with("of advice"), "{case}");
    }
    assert!(last_line(&["callback", "fixed"]).contains("whose order rests on a callback"));
}

#[test]
fn queue_race_knows_which_memory_is_touched() {
    let trial = Trial::on_pocl("queue-race");
    for (case, severity, words) in [
        ("ranges", "error", "writes buffer#1"),
        ("rectangles", "error", "writes buffer#1"),
        ("sub-buffers", "error", "writes buffer#5 (a part of buffer#1)"),
        ("readers", "error", "kernel `peek` on queue#2 reads buffer#2"),
        ("unknown", "warning", "possible: "),
        ("tiles", "error", "kernel `copy` on queue#2 writes buffer#2"),
        ("host memory", "error", "reads the host's memory at"),
        ("host tiles", "error", "writes the host's memory at"),
        ("image tiles", "error", "writes the host's memory at"),
        ("shared", "error", "reads the shared memory at"),
    ] {
        trial.finds(case, severity, words);
    }
}

#[test]
fn mapped_in_use() {
    let trial = Trial::on_pocl("mapped-in-use");
    trial.finds(
        "for writing",
        "error",
        "kernel `copy` reads buffer#1 while it is mapped for writing",
    );
    trial.finds(
        "for reading",
        "error",
        "kernel `copy` writes buffer#2 while it is mapped for reading",
    );
    for case in ["a part", "parent", "sub-buffer"] {
        let finding = trial.finds(case, "error", "while it is mapped for writing");
        assert!(finding.to_string().contains("a map of any part counts for the whole object"));
    }
    trial.finds("staging", "error", "the copy buffer reads buffer#3");
    trial.finds("shared", "error", "reads the shared memory at");
}

#[test]
fn redundant_sync() {
    let trial = Trial::on_pocl("redundant-sync");
    let finding =
        trial.finds("between launches", "advice", "waits for queue#1 only to enqueue more");
    assert!(finding["count"] == 19 && number(&finding["saving_ns"]) > 0, "{finding:#}");
    assert_eq!(
        trial.finds("after a read", "advice", "clFinish has nothing to wait for")["count"],
        20
    );
    assert_eq!(trial.finds("two queues", "advice", "only to enqueue more")["count"], 20);
    trial.finds("throttle", "advice", "only to enqueue more");
    trial.finds("timing", "advice", "only to enqueue more");
}

#[test]
fn a_line_gets_no_advice_if_one_of_its_calls_orders_another_queue() {
    let trial = Trial::on_pocl("redundant-sync");
    assert_eq!(trial.finds("after a write", "advice", "only to enqueue more")["count"], 20);
    trial.finds("last call", "advice", "only to enqueue more");
    trial.finds("one of two queues", "advice", "nothing to wait for");
    trial.finds("after a poll", "advice", "nothing to wait for");
    Trial::on_pocl("blocking-write").finds("another queue", "advice", "a write blocks");
    Trial::of("redundant-transfer", Sandbox::on_pocl().with("CLTRACE_HASH_TRANSFERS", "on")).finds(
        "wait list",
        "advice",
        "sends buffer#1",
    );
}

#[test]
fn blocking_write() {
    let finding =
        Trial::on_pocl("blocking-write").finds("before a launch", "advice", "a write blocks");
    assert_eq!(finding["count"], 20);
}

#[test]
fn redundant_transfer_needs_hashes() {
    let trial =
        Trial::of("redundant-transfer", Sandbox::on_pocl().with("CLTRACE_HASH_TRANSFERS", "on"));
    assert_eq!(
        trial.finds("same bytes", "advice", "sends buffer#1 the same 256 KiB that were sent")["count"],
        3
    );
    trial.finds("overwritten", "advice", "sends buffer#1");
    trial.finds("helper", "advice", "possible: ");
    assert_eq!(json!(trial.run(&["option"])), json!([]));
    trial.finds("round trip", "advice", "that were read from it");
    assert_eq!(trial.finds("image", "advice", "sends image#1 the same 64.0 KiB")["count"], 2);
    assert_eq!(json!(Trial::on_pocl("redundant-transfer").run(&["same bytes"])), json!([]));
}

#[test]
fn redundant_transfer_covers_rectangles_and_shared_memory() {
    let hashing =
        |on: Sandbox| Trial::of("redundant-transfer", on.with("CLTRACE_HASH_TRANSFERS", "on"));
    let (pocl, intel) = (hashing(Sandbox::on_pocl()), hashing(Sandbox::on_intel()));
    assert_eq!(pocl.finds("rectangle", "advice", "sends buffer#1 the same 64.0 KiB")["count"], 2);
    assert_eq!(pocl.finds("new buffer", "advice", "sends buffer#3 the same 256 KiB")["count"], 1);
    assert_eq!(pocl.finds("new image", "advice", "sends image#1 the same 64.0 KiB")["count"], 1);
    assert_eq!(pocl.finds("svm", "advice", "sends the shared memory at")["count"], 2);
    pocl.finds("indirect", "advice", "sends the shared memory at");
    assert_eq!(intel.finds("usm", "advice", "sends the shared memory at")["count"], 2);
}

#[test]
fn rebuild() {
    let finding = Trial::on_pocl("rebuild").finds(
        "again",
        "advice",
        "program#3 is built from the same code and options",
    );
    assert_eq!(finding["count"], 2);
}

#[test]
fn allocation_churn() {
    let finding =
        Trial::on_pocl("allocation-churn").finds("scratch", "advice", "allocates 256 KiB again");
    assert_eq!(finding["count"], 19);
}

#[test]
fn work_group_size() {
    let trial = Trial::on_pocl("work-group-size");
    trial.finds("one", "advice", "has work-groups of 1, which fill 12.5% of the 8 lanes");
    trial.finds("few", "advice", "has 1 work-group of 4096, for the 2 compute units");
    trial.finds("prime", "advice", "divides only into work-groups of 1 or fewer");
}

#[test]
fn small_launch() {
    assert_eq!(
        Trial::on_pocl("small-launch").finds("tiny", "advice", "kernel `heavy` typically")["count"],
        60
    );
}

#[test]
fn host_memory_matters_only_on_a_discrete_device() {
    const RULE: &str = "host-memory-on-discrete-device";
    let finding = Trial::of(RULE, Sandbox::on_mock()).finds(
        "table",
        "advice",
        "has CL_MEM_ALLOC_HOST_PTR, but mock device has memory of its own",
    );
    // The mock driver moves a byte in a nanosecond, and its ten launches take less than that.
    assert_eq!(finding["count"], 9);
    assert!(number(&finding["saving_ns"]) <= 655_360);
    assert_eq!(json!(Trial::on_pocl(RULE).run(&["table"])), json!([]));
}

#[test]
fn device_idle() {
    let finding = Trial::of("device-idle", Sandbox::on_mock()).finds(
        "host work",
        "advice",
        "mock device sat idle for",
    );
    assert!(finding["count"] == 4 && number(&finding["saving_ns"]) >= 240_000_000, "{finding:#}");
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
    assert_eq!(count + 1, help.matches("\n          - ").count() - 3);
}
