//! Commands, and their times on the device.

use crate::support::*;
use serde_json::{Value, json};

pub fn duration(command: &Value) -> u64 {
    number(&command["end_ns"]) - number(&command["start_ns"])
}

/// The commands in the order of their calls. Each one's times are in order, and follow its call.
pub fn commands(dump: &Dump) -> Vec<&Value> {
    let (mut commands, calls) = (dump.assert_whole().of_type("command"), dump.of_type("call"));
    commands.sort_by_key(|command| number(&command["call"]));
    for command in commands.iter().filter(|command| command["reason"].is_null()) {
        let call = calls[number(&command["call"]) as usize - 1];
        let times =
            ["queued_ns", "submit_ns", "start_ns", "end_ns"].map(|key| number(&command[key]));
        assert!(call["function"].as_str().unwrap().starts_with("clEnqueue"));
        assert!(number(&call["start_ns"]) <= times[0] && times.is_sorted(), "{call} {command}");
    }
    commands
}

pub fn reasons(dump: &Dump) -> Vec<Option<&str>> {
    let commands = commands(dump);
    assert!(
        commands.iter().all(|command| command["reason"].is_null() != command["end_ns"].is_null())
    );
    commands.iter().map(|command| command["reason"].as_str()).collect()
}

/// What the mock driver says at exit.
pub fn report(outcome: &Outcome, figure: &str) -> u64 {
    let stderr = outcome.stderr();
    stderr
        .split_once(&format!(" {figure}="))
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

pub fn with_faults(faults: &str) -> Sandbox {
    Sandbox::on_mock().with("MOCK_FAULTS", &format!("report,{faults}"))
}

#[test]
fn on_pocl_every_command_has_the_duration_that_the_application_reads() {
    let sandbox = Sandbox::on_pocl();
    let printed = sandbox.traced(&[&program("every_command")]).ok().stdout();
    let dump = sandbox.dump();
    let commands = commands(&dump);
    let durations: Vec<_> = commands.iter().map(|command| duration(command).to_string()).collect();
    assert_eq!(durations, printed.lines().collect::<Vec<_>>());
    let kinds: Vec<_> = commands
        .iter()
        .map(|c| json!([c["command"].as_str().unwrap()[11..], c["direction"], c["bytes"]]))
        .collect();
    let expected = json!([
        ["NDRANGE_KERNEL", null, null],
        ["WRITE_BUFFER", "host to device", 100],
        ["BARRIER", null, null],
        ["READ_BUFFER", "device to host", 200],
        ["COPY_BUFFER", "device to device", 300],
        ["FILL_BUFFER", "fill", 400],
        ["READ_BUFFER_RECT", "device to host", 128],
        ["WRITE_IMAGE", "host to device", 2048],
        ["MAP_IMAGE", "map", 2048],
        ["UNMAP_MEM_OBJECT", "unmap", 2048],
        ["SVM_MEMCPY", "host to device", 500],
        ["SVM_MEMCPY", "device to host", 600],
        ["MARKER", null, null],
        ["TASK", null, null],
        ["NATIVE_KERNEL", null, null],
    ]);
    assert_eq!(json!(kinds), expected);
    assert_eq!((&commands[0]["kernel"], &commands[0]["queue"]), (&json!("k"), &json!("queue#1")));
    assert_eq!(sandbox.summary()["peak_memory_bytes"], 2 * 4096 + 2048 + 1000);
}

#[test]
fn command_buffers_and_usm_are_timed() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("command_buffer")]).ok();
    let dump = sandbox.dump();
    let first = commands(&dump)[0];
    assert_eq!(
        (&first["command"], &first["queue"]),
        (&json!("CL_COMMAND_COMMAND_BUFFER_KHR"), &json!("queue#1"))
    );
    assert_eq!(reasons(&dump), [None; 3]);

    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("copies_usm")]).ok();
    assert_eq!(commands(&sandbox.dump()).into_iter().map(duration).collect::<Vec<_>>(), [700]);
}

#[test]
fn the_application_cannot_tell_that_its_queues_profile() {
    let printed = Sandbox::on_pocl().compare(&[&program("asks_about_profiling")], |dump| {
        assert_eq!(reasons(&dump), [None; 5]);
        assert_eq!(dump.calls("clCreateCommandQueue")[0]["args"]["properties"], "0");
    });
    assert_eq!((printed.matches("times -7").count(), printed.matches("times 0").count()), (4, 1));
}

#[test]
fn it_adds_no_wait_and_no_callback_and_lets_go_of_events_between_waits() {
    let sandbox = with_faults("");
    let outcome = sandbox.traced(&[&program("launches"), "1000", "500", "30"]).ok();
    let figures = ["made", "alive", "waits", "callbacks"].map(|figure| report(&outcome, figure));
    assert_eq!(figures, [1000, 0, 2, 0]);
    assert!(report(&outcome, "most") < 500);
    assert!(commands(&sandbox.dump()).into_iter().map(duration).eq([20_000; 1000]));
}

#[test]
fn an_application_that_never_waits_is_timed_before_its_driver_goes() {
    let sandbox = with_faults("");
    assert_eq!(report(&sandbox.traced(&[&program("launches"), "20", "0", "30"]).ok(), "waits"), 0);
    assert_eq!(reasons(&sandbox.dump()), [None; 20]);
}

#[test]
fn where_queries_are_slow_it_puts_them_off_but_holds_a_bounded_number_of_events() {
    let sandbox = with_faults("slow-queries");
    let outcome = sandbox.preloaded(&[&program("outruns_the_polls")]).ok();
    assert_eq!(report(&outcome, "made"), 100_000);
    assert!((1000..=32_768 + 32).contains(&report(&outcome, "most")));
    assert_eq!(sandbox.summary()["kernels"][0]["timed"], 100_000);
}

#[test]
fn a_driver_that_lacks_a_function_for_events_is_not_asked_to_run_it() {
    let sandbox = with_faults("no-event-times");
    sandbox.traced(&[&program("launches"), "3", "1", "0"]).ok();
    assert_eq!(
        reasons(&sandbox.dump()),
        [Some("the driver gave no times: CL_INVALID_OPERATION"); 3]
    );
}

#[test]
fn commands_that_a_lazy_driver_never_starts_keep_their_rows() {
    let sandbox = with_faults("lazy");
    assert_eq!(report(&sandbox.traced(&[&program("launches"), "50", "30", "30"]).ok(), "waits"), 1);
    let unfinished = Some("it had not ended when the process exited");
    assert_eq!(reasons(&sandbox.dump()), [&[None; 30][..], &[unfinished; 20]].concat());
}

#[test]
fn a_queue_that_refuses_profiling_is_created_as_asked() {
    let sandbox = with_faults("no-profiling");
    assert_eq!(report(&sandbox.traced(&[&program("launches"), "3", "1", "0"]).ok(), "made"), 0);
    assert_eq!(reasons(&sandbox.dump()), [Some("its queue refused profiling"); 3]);
    assert_eq!(sandbox.summary()["devices"][0]["busy_ns"], json!(null));
}

#[test]
fn backward_times_are_flagged_and_never_averaged_in() {
    let sandbox = with_faults("backward");
    sandbox.traced(&[&program("launches"), "30", "1", "0"]).ok();
    let invalid = "the driver's times are invalid: END before START";
    assert_eq!(reasons(&sandbox.dump()), [None, None, Some(invalid)].repeat(10));
    let summary = sandbox.summary();
    let kernel = &summary["kernels"][0];
    assert_eq!(
        json!([kernel["count"], kernel["timed"], kernel["total_ns"]]),
        json!([30, 20, 400_000])
    );
    assert_eq!(summary["untimed"][invalid], 10);
}

#[test]
fn drift_is_fitted_so_that_each_command_is_queued_within_its_call() {
    let sandbox = with_faults("drift");
    sandbox.traced(&[&program("launches"), "300", "1", "5000"]).ok();
    let (dump, summary) = (sandbox.dump(), sandbox.summary());
    // Left alone, the last command would be 3 ms late.
    for (command, call) in commands(&dump).into_iter().zip(dump.calls("clEnqueueNDRangeKernel")) {
        assert!(number(&command["queued_ns"]) <= number(&call["end_ns"]), "{command}");
    }
    let device = &summary["devices"][0];
    assert!((device["clock_drift_ppm"].as_f64().unwrap() - 2000.0).abs() < 100.0, "{device}");
    assert!(number(&device["clock_error_ns"]) < 300_000, "{device}");
}

#[test]
fn nothing_is_released_within_a_callback() {
    let sandbox = with_faults("");
    let outcome = sandbox.traced(&[&program("enqueues_in_callback")]).ok();
    assert_eq!(["inside", "alive"].map(|figure| report(&outcome, figure)), [0, 0]);
    assert_eq!(reasons(&sandbox.dump()), [None; 41]);
}

#[test]
fn nothing_is_released_within_a_callback_however_many_commands_are_pending() {
    let sandbox = with_faults("lazy").with("CLTRACE_DEVICE_TIMING", "all");
    let outcome = sandbox.preloaded(&[&program("waits_in_callback")]).ok();
    assert_eq!(["most", "inside", "alive"].map(|figure| report(&outcome, figure)), [6001, 0, 0]);
}

#[test]
fn a_program_that_enqueues_only_in_callbacks_holds_a_bounded_number_of_events() {
    let sandbox = with_faults("").with("CLTRACE_DEVICE_TIMING", "all");
    let outcome = sandbox.preloaded(&[&program("enqueues_in_callback"), "100000"]).ok();
    assert_eq!(report(&outcome, "made"), 100_001);
    assert!((4096..=32_768 + 32).contains(&report(&outcome, "most")));
}

#[test]
fn sampling_times_a_few_launches_and_marks_its_estimates() {
    let sandbox = with_faults("").with_virtual_clock().with("CLTRACE_DEVICE_TIMING", "sampled");
    let made = report(&sandbox.traced(&[&program("launches"), "10000", "10", "0"]).ok(), "made");
    assert!((50..400).contains(&made), "{made}");
    let summary = sandbox.summary();
    let kernel = &summary["kernels"][0];
    assert_eq!(
        json!([kernel["count"], kernel["timed"], kernel["estimated"]]),
        json!([10_000, made, true])
    );
    assert!(number(&kernel["total_ns"]).abs_diff(200_000_000) < 10);
    assert_eq!(
        (&summary["devices"][0]["estimated"], &summary["idle_gaps"]),
        (&json!(true), &json!([]))
    );
    assert!(sandbox.cltrace(&["summary", TRACE]).ok().stdout().contains("~200 ms"));
}

#[test]
fn switched_off_it_asks_for_no_event() {
    let (sandbox, app) = (with_faults(""), program("launches"));
    let run =
        |mode| sandbox.cltrace(&["run", "-o", TRACE, "--device-timing", mode, &app, "2", "1", "0"]);
    assert_eq!(report(&run("off").ok(), "made"), 0);
    assert_eq!(reasons(&sandbox.dump()), [Some("device timing was off"); 2]);
    run("some")
        .refuses(2, "device-timing cannot be \"some\"; it is one of auto, all, sampled, off");
}

#[test]
fn summary_counts_overlap_once_and_says_what_the_host_waited_for() {
    let sandbox = Sandbox::on_mock().with("MOCK_PLATFORMS", "2");
    sandbox.traced(&[&program("two_devices")]).ok();
    let (dump, summary) = (sandbox.dump(), sandbox.summary());
    let commands = commands(&dump);
    let stagger = number(&commands[1]["start_ns"]) - number(&commands[0]["start_ns"]);
    let busy = [0, 1].map(|device| number(&summary["devices"][device]["busy_ns"]));
    assert_eq!(busy, [35_000_000 + stagger.min(30_000_000), 10_000_000]);

    let gap = &summary["idle_gaps"][0];
    assert_eq!(
        json!([gap["after"], gap["before"], gap["start_ns"]]),
        json!(["k", "read buffer", commands[1]["end_ns"]])
    );
    assert_eq!(
        number(&gap["start_ns"]) + number(&gap["duration_ns"]),
        number(&commands[3]["start_ns"])
    );
    assert_eq!(
        summary["transfers"],
        json!([{"direction": "device to host", "count": 1, "timed": 1, "estimated": false, "bytes": 5_000_000, "total_ns": 5_000_000, "gb_per_s": 1.0}])
    );
    let waiting = &summary["waiting"];
    let waits = [dump.calls("clFinish"), dump.calls("clEnqueueReadBuffer")].concat();
    assert_eq!(number(&waiting["total_ns"]), waits.into_iter().map(duration).sum::<u64>());
    let causes = waiting["causes"].as_array().unwrap();
    let read = causes.iter().find(|cause| cause["command"] == "read buffer").unwrap();
    assert!((4_000_000..=5_000_000).contains(&number(&read["total_ns"])), "{waiting}");
    assert_eq!(
        json!([
            summary["contexts"][0]["devices"],
            summary["contexts"][0]["queues"],
            summary["builds"]
        ]),
        json!([["device#1", "device#2"], 3, 1])
    );
}

#[test]
fn launches_have_their_arguments_sizes_and_needs() {
    // The second way has the driver name the parameters, in the place of the source.
    for (options, pointer) in [("-DA=1", "global float *"), ("-cl-kernel-arg-info", "float*")] {
        let sandbox = Sandbox::on_pocl();
        let local_memory = sandbox.traced(&[&program("builds"), options]).ok().stdout();
        let dump = sandbox.dump();
        let commands = commands(&dump);
        let shown = |key: &str| {
            commands[0]["args"]
                .as_array()
                .unwrap()
                .iter()
                .map(|arg| arg[key].clone())
                .collect::<Value>()
        };
        assert_eq!(shown("name"), json!(["data", "factor", "scratch", "pair"]));
        assert_eq!(shown("value"), json!(["buffer#1", 0.5, {"local_bytes": 1024}, [-1, 2]]));
        assert_eq!(
            (&shown("type")[0], &commands[1]["args"][1]["value"]),
            (&json!(pointer), &json!(1.5))
        );
        let keys = [
            "kernel",
            "program",
            "build_options",
            "global_size",
            "local_size",
            "global_offset",
            "occupancy",
        ];
        assert_eq!(
            json!(keys.map(|key| &commands[0][key])),
            json!(["scale", "program#3", options, [64], [16], [8], null])
        );
        assert_eq!(commands[0]["local_memory_bytes"].to_string(), local_memory.trim());
    }
}

#[test]
fn a_null_buffer_is_no_local_memory() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("null_buffer")]).ok();
    assert_eq!(commands(&sandbox.dump())[0]["local_memory_bytes"], 8);
}

#[test]
fn extract_writes_sources_options_and_logs() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("builds"), "-DA=1"]).ok();
    sandbox.cltrace(&["extract", TRACE, "-o", "out"]).ok();
    let text = |name: &str| String::from_utf8(sandbox.read(&format!("out/{name}"))).unwrap();
    assert!(text("program2.build1.device1.log").contains("undeclared_thing"));
    assert!(
        text("program3.cl")
            .starts_with("kernel void scale(global float *data, const float factor, local")
    );
    assert_eq!(text("program3.build1.options"), "-DA=1");
    sandbox.cltrace(&["extract", TRACE, "-o", "out"]).refuses(2, "it is not empty");
}

#[test]
fn every_way_to_wait_gets_the_times() {
    for how in ["polling", "exit-handler", "out-of-order"] {
        let sandbox = Sandbox::on_pocl();
        sandbox.traced(&[&program("waits_by"), how]).ok();
        assert_eq!(
            reasons(&sandbox.dump()).iter().filter(|reason| reason.is_none()).count(),
            1,
            "{how}"
        );
    }
}

#[test]
fn a_contexts_destructor_is_not_held_up() {
    Sandbox::on_pocl().compare(&[&program("awaits_destructor")], |dump| {
        assert_eq!(reasons(&dump), [Some("it had not ended when its queue was released")]);
    });
}

#[test]
fn a_loader_may_be_closed_while_commands_are_unfinished() {
    let app = compile("closes_loader", &["programs/closes_loader.c"], &[]);
    let flags = ["-shared", "-fPIC", "-Dmain=launch", "-lOpenCL"];
    let plugin = compile("launches.so", &["programs/launches.c"], &flags);
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "lazy");
    sandbox.traced(&[&app, &plugin]).ok();
    assert_eq!(reasons(&sandbox.dump()), [Some("it had not ended when the process exited"); 2]);
}

#[test]
fn a_run_that_timing_slowed_says_so() {
    let words = "`--device-timing sampled` times only a few";
    let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", "slow-queries");
    let app = [&program("launches"), "2000", "1", "0"];
    sandbox.traced(&app).ok().says("timing every command probably slowed this run by about");
    // Each launch takes five queries of 5 µs.
    assert!(number(&sandbox.summary()["timing_overhead_ns"]) >= 2000 * 25_000);
    assert!(sandbox.cltrace(&["summary", TRACE]).ok().stdout().contains(words));
    let page = page_data(&sandbox.cltrace(&["report", TRACE, "-o", "-"]).ok().0.stdout);
    assert!(page[0]["caveats"].to_string().contains(words));

    let sampled = sandbox.traced(&app).env("CLTRACE_DEVICE_TIMING", "sampled").ok();
    assert!(!sampled.stderr().contains(words));
    assert!(number(&sandbox.summary()["timing_overhead_ns"]) < 200 * 25_000);
}
