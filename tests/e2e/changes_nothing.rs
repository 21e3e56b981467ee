//! The application cannot tell that it is traced.

use crate::support::*;
use serde_json::json;

#[test]
fn a_process_without_opencl_calls_is_left_alone() {
    let sandbox = Sandbox::on_pocl();
    let outcome =
        sandbox.preloaded(&["sh", "-c", "set -- /proc/$$/task/* /proc/$$/fd/*; echo $#"]).ok();
    assert_eq!(
        outcome.stdout(),
        sandbox
            .command(&["sh", "-c", "set -- /proc/$$/task/* /proc/$$/fd/*; echo $#"])
            .ok()
            .stdout()
    );
    assert_eq!((outcome.stderr(), sandbox.files()), (String::new(), vec![]));
}

#[test]
fn invalid_arguments_get_the_drivers_own_error() {
    for flags in [&["-lOpenCL"][..], &["-lOpenCL", "-fsanitize=address"]] {
        let app = compile("invalid", &["programs/invalid_arguments.c"], flags);
        let sandbox = Sandbox::on_mock().with("ASAN_OPTIONS", "detect_leaks=0");
        let printed = sandbox.compare(&[&app], |dump| {
            let calls = dump.assert_whole().calls("clSetKernelArg");
            assert_eq!(calls[1]["args"]["arg_size"], u64::MAX);
            assert!(calls[4]["args"]["arg_value"]["unreadable"].is_string());
            assert_eq!(calls[5]["args"]["arg_value"], json!({"unreadable": "0x8"}));
            let strings = &dump.calls("clCreateProgramWithSource")[2]["args"]["strings"];
            assert_eq!((&strings[0], &strings[1]), (&json!(null), &json!({"unreadable": "0x8"})));
        });
        assert_eq!(printed.lines().filter(|line| line.starts_with('-')).count(), 12);
    }
}

#[test]
fn errno_signals_and_descriptors_are_as_untraced() {
    let (sandbox, app) = (Sandbox::on_mock(), program("process_state"));
    let plain = sandbox.command(&[&app]).ok().stdout();
    assert!(plain.contains("libabsent.so") && plain.ends_with("\n10\n"));
    assert_eq!(sandbox.preloaded(&[&app]).ok().stdout(), plain);
    assert_eq!(sandbox.traced(&[&app]).ok().stdout(), plain);
}

#[test]
fn run_passes_on_ignored_signals_and_closed_descriptors() {
    let sandbox = Sandbox::on_mock();
    let shell = |prefix: &str| {
        let script = format!(
            "trap '' PIPE HUP; exec {prefix} sh -c 'grep Sig[BI] /proc/self/status; ls /proc/$$/fd' <&-"
        );
        sandbox.command(&["sh", "-c", &script, CLTRACE]).ok().stdout()
    };
    assert_eq!(shell("\"$0\" run --"), shell(""));
}

#[test]
fn the_process_ends_with_its_last_thread() {
    let printed = Sandbox::on_mock().compare(&[&program("main_thread_exits")], |dump| {
        dump.assert_whole().assert_marks(3);
    });
    assert_eq!(printed, "still buffered");
}

#[test]
fn exceptions_pass_through_the_tracer() {
    let app = compile("throws", &["programs/throws_from_callback.cpp"], &["-lOpenCL"]);
    Sandbox::on_mock().compare(&[&app], |dump| {
        let builds = dump.assert_whole().assert_marks(1000).calls("clBuildProgram");
        assert_eq!(builds.iter().filter(|call| call["outcome"] == "never returned").count(), 1000);
    });
}

/// Every newer function is a jump to address zero here.
#[test]
fn an_old_platform_gets_no_call_that_it_lacks() {
    let sandbox = Sandbox::on_mock().with("MOCK_VERSION", "1.1");
    assert_eq!(
        sandbox.compare(&[&program("flushes")], |dump| _ = dump.assert_whole().assert_marks(5000)),
        ""
    );
    sandbox.compare(&[&program("launches"), "3", "1", "0"], |dump| {
        assert!(
            dump.of_type("command").iter().map(|command| command["end_ns"].is_u64()).eq([true; 3])
        );
    });
    sandbox.compare(&[&program("retains_device")], |dump| {
        assert_eq!(dump.assert_whole().call("clRetainDevice")["outcome"], "never returned");
    });
}

#[test]
fn a_trace_that_cannot_be_written_costs_one_line() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    sandbox.write("notes.txt", "my notes");
    sandbox.command(&["mkfifo", "pipe"]).ok();
    let cases = [
        ("CLTRACE_OUTPUT", "absent/t", "No such file"),
        ("CLTRACE_OUTPUT", "notes.txt", "not a cltrace trace"),
        ("CLTRACE_OUTPUT", "pipe", "not a regular file"),
        ("CLTRACE_CONFIG", "notes.txt", "line 1"),
    ];
    for (variable, value, cause) in cases {
        let outcome = sandbox.preloaded(&[&app, "100000"]).env(variable, value).ok();
        outcome.says(cause).says("runs on untraced");
        assert_eq!((outcome.stdout(), outcome.stderr().lines().count()), ("done\n".into(), 1));
    }
    assert_eq!(sandbox.read("notes.txt"), b"my notes");
}

#[test]
fn a_complaint_to_a_closed_pipe_does_not_kill() {
    let sandbox = Sandbox::on_mock();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut app = sandbox.preloaded(&[&program("marks"), "1"]);
    assert_eq!(app.env("CLTRACE_OUTPUT", "absent/t").stderr(writer).ok().stdout(), "done\n");
}

#[test]
fn exit_from_a_handler_that_interrupted_malloc_ends_the_process() {
    for _ in 0..5 {
        Sandbox::on_mock().compare(&[&program("exits_within_malloc")], |dump| {
            _ = dump.assert_whole().assert_marks(10)
        });
    }
}

#[test]
fn fork_needs_no_lock_that_the_application_may_hold() {
    Sandbox::on_mock()
        .compare(&[&program("forks_under_locks")], |dump| _ = dump.assert_whole().assert_marks(2));
}

#[test]
fn children_forked_by_a_signal_handler_live() {
    assert_eq!(Sandbox::on_mock().preloaded(&[&program("forks_in_handler")]).ok().stderr(), "");
}

/// Each call is one that the driver refuses before it reads its pointer.
#[test]
fn a_pointer_into_a_page_that_has_gone_gets_the_drivers_own_error() {
    let printed = Sandbox::on_pocl().compare(&[&program("stale_pointers")], |dump| {
        let is_unreadable = |call: &&&serde_json::Value| call.to_string().contains("unreadable");
        assert_eq!(dump.assert_whole().of_type("call").iter().filter(is_unreadable).count(), 10);
    });
    assert_eq!(printed, "-49 -51 -48 -53 -36\n".repeat(2));
}

#[test]
fn capturing_does_not_look_into_an_event_that_has_been_freed() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "unmaps").with("CLTRACE_CAPTURE", "k:99");
    for timing in ["all", "off"] {
        let mut app = sandbox.preloaded(&[&program("releases_events")]);
        assert_eq!(app.env("CLTRACE_DEVICE_TIMING", timing).ok().stderr(), "");
        assert_eq!(sandbox.dump().assert_whole().calls("clReleaseEvent").len(), 20);
    }
}

#[test]
fn an_image_over_a_buffer_that_the_host_may_not_read_is_captured() {
    let sandbox = Sandbox::on_pocl().with("CLTRACE_CAPTURE", "look");
    assert_eq!(sandbox.compare(&[&program("sealed_image")], |dump| _ = dump.assert_whole()), "9\n");
    let replayed = sandbox.cltrace(&["replay", TRACE]).ok().stdout();
    assert!(replayed.contains("equal"), "{replayed}");
}
