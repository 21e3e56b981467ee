//! Threads with little stack, cancellations, signal handlers and jumps out of callbacks.

use crate::device_timing::reasons;
use crate::support::*;

/// The figures of docs/guarantees.md.
#[test]
fn a_call_adds_no_more_stack_than_is_stated() {
    let app = compile("small_stack", &["programs/small_stack.c"], &["-lOpenCL", "-Wl,-z,now"]);
    let sandbox = Sandbox::on_mock();
    let used =
        |command: &mut std::process::Command| command.ok().stdout().trim().parse::<u64>().unwrap();
    let untraced = used(&mut sandbox.command(&[&app]));
    let traced = used(&mut sandbox.preloaded(&[&app]));
    assert!(traced <= untraced + 4096, "{traced} bytes against {untraced}");
    assert_eq!(sandbox.summary()["kernels"][0]["timed"], 100);
    let mut everything = sandbox.preloaded(&[&app]);
    everything.envs([
        ("CLTRACE_STACKS", "1"),
        ("CLTRACE_HASH_TRANSFERS", "1"),
        ("CLTRACE_CAPTURE", "k"),
        ("CLTRACE_LOG", "log"),
    ]);
    let traced = used(&mut everything);
    assert!(traced <= untraced + 8192, "{traced} bytes against {untraced}");
}

#[test]
fn launches_are_timed_after_a_jump_out_of_a_callback() {
    let app = compile("leaves", &["programs/leaves_a_callback.cpp"], &["-lOpenCL"]);
    for how in ["throw", "longjmp"] {
        for depth in ["16", "100000"] {
            Sandbox::on_mock().compare(&[&app, how, depth], |dump| {
                assert_eq!(reasons(&dump), [None; 51], "{how} {depth}");
            });
        }
    }
}

#[test]
fn a_signal_handler_may_wait_in_the_middle_of_an_enqueue() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("finishes_in_handler")]).ok();
    let summary = sandbox.summary();
    assert_eq!(summary["kernels"][0]["timed"], 300_000);
    assert_eq!(summary["losses"], serde_json::json!([]));
}

fn assert_cancelled_threads_clean_up(flags: &[&str]) {
    let (sandbox, app) =
        (Sandbox::on_mock(), compile("cancels", &["programs/cancels_threads.c"], flags));
    let outcome = sandbox.preloaded(&[&app]).ok();
    assert_eq!((outcome.stdout(), outcome.stderr()), ("200\n".into(), String::new()));
    sandbox.dump_with(&["--function", "clSetKernelArg", TRACE]).assert_whole().assert_marks(10);
}

#[test]
fn threads_may_be_cancelled_asynchronously() {
    assert_cancelled_threads_clean_up(&["-lOpenCL"]);
}

#[test]
fn a_cancellation_that_is_already_under_way_waits_for_the_tracers_own_work() {
    let app = compile("cancels_late", &["programs/cancels_late.c"], &["-lOpenCL", "-rdynamic"]);
    let sandbox = Sandbox::on_mock();
    assert_eq!(sandbox.preloaded(&[&app]).ok().stdout(), "1\n");
    sandbox.dump_with(&["--function", "clSetKernelArg", TRACE]).assert_whole().assert_marks(10);
}

#[test]
fn an_asynchronous_cancellation_unwinds_into_the_application() {
    assert_cancelled_threads_clean_up(&[
        "-lOpenCL",
        "-fexceptions",
        "-fasynchronous-unwind-tables",
    ]);
}

#[test]
fn no_thread_sees_the_tracers_reference_to_an_event() {
    let sandbox = Sandbox::on_mock();
    assert_eq!(sandbox.preloaded(&[&program("counts_references")]).ok().stdout(), "0 wrong\n");
    assert_eq!(sandbox.summary()["kernels"][0]["timed"], 20_000);
}

/// With one, glibc gives each thread a preloaded library's thread-local storage from the heap.
#[test]
fn threads_are_recorded_under_an_audit_module() {
    let source = "unsigned la_version(unsigned version) { return version; }";
    let sandbox = Sandbox::on_mock();
    let mut app = sandbox.preloaded(&[&program("busy_threads")]);
    app.env("LD_AUDIT", compile_source("libaudit.so", source, &["-shared", "-fPIC"]));
    assert_eq!(app.ok().stdout(), "both have ended\n");
    sandbox.dump().assert_whole();
    assert_eq!(sandbox.summary()["threads"], 2);
}
