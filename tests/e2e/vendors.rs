//! Devices' names, shapes and functions, on the mock driver as AMD's and as Intel's.

use crate::support::*;
use serde_json::json;

/// What one rule says of `launches_kernels` with this launch.
fn advice(faults: &str, launch: &str, rule: &str) -> Option<String> {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", faults);
    sandbox.traced(&[&program("launches_kernels"), "source", launch]).ok();
    let finding = sandbox.findings().into_iter().find(|it| it["rule"] == rule)?;
    Some(finding["message"].as_str().unwrap().into())
}

#[test]
fn work_groups_are_held_against_the_cores_that_run_them() {
    // Intel's 512 compute units are 32 cores. AMD's 30 are pairs, unless the driver is in CU mode.
    for (faults, enough, cores) in [
        ("intel", 32, "32 Xe cores"),
        ("amd", 30, "30 work-group processors"),
        ("amd,cu-mode", 30, "30 compute units"),
    ] {
        let groups =
            |count: u64| advice(faults, &format!("k,{},1024", count * 1024), "work-group-size");
        assert_eq!(groups(enough), None);
        assert!(groups(8).unwrap().contains(&format!("8 work-groups of 1024, for the {cores} of")));
    }
}

#[test]
fn a_launch_that_gives_each_xe_core_a_work_group_fills_the_device() {
    // Without times, the size alone decides.
    let of = |items: u64| advice("intel,no-profiling", &format!("k,{items},32,50"), "small-launch");
    assert_eq!(of(32 * 32), None);
    assert!(of(31 * 32).unwrap().contains("gets 992 work-items, and it takes 1,024 to fill"));
}

#[test]
fn a_trace_names_the_driver_although_the_application_never_asks() {
    let identity = json!({
        "name": "mock device", "vendor": "Intel(R) Corporation", "platform": "mock 0",
        "platform_version": "OpenCL 3.0 mock", "driver_version": "1.2.3", "opencl_version": "OpenCL 3.0 mock",
    });
    let app = program("launches_kernels");
    for timing in ["all", "off"] {
        let sandbox =
            Sandbox::on_mock().with("MOCK_FAULTS", "intel").with("CLTRACE_DEVICE_TIMING", timing);
        // Without arguments, its last call creates the context.
        for argv in [&[&*app][..], &[&app, "source", "k,64,64"]] {
            sandbox.preloaded(argv).ok();
            assert_eq!(sandbox.summary()["drivers"], json!([identity]));
            let summary = sandbox.cltrace(&["summary", TRACE]).ok().stdout();
            let row = "mock device  Intel(R) Corporation  mock 0    1.2.3   OpenCL 3.0 mock";
            assert!(summary.contains(row), "{summary}");
        }
        let device = &sandbox.summary()["devices"][0];
        assert!(identity.as_object().unwrap().iter().all(|(key, value)| &device[key] == value));
    }
}

#[test]
fn a_builds_callback_may_release_the_program() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "amd");
    let app = program("releases_in_build_callback");
    sandbox.compare(&[&app], |dump| _ = dump.assert_whole());
    let told =
        sandbox.with("MOCK_FAULTS", "amd,tells-of-programs").preloaded(&[&app]).ok().stdout();
    assert!(told.ends_with("program freed\nbuilt\nprogram freed\nlinked\n"), "{told}");
}

#[test]
fn the_vendors_own_functions_are_recorded_and_timed() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "intel");
    sandbox.compare(&[&program("vendor_functions")], |dump| {
        let commands = dump.assert_whole().of_type("command");
        let duration =
            |at: usize| number(&commands[at]["end_ns"]) - number(&commands[at]["start_ns"]);
        assert_eq!((duration(0), duration(1)), (1000, 320));
        assert_eq!(
            json!([
                commands[0]["command"],
                commands[0]["bytes"],
                commands[1]["kernel"],
                commands[1]["global_size"]
            ]),
            json!(["CL_COMMAND_COPY_BUFFER", 1000, "k", [320]])
        );
        assert_eq!(dump.call("clCreatePerfCounterAMD")["result"], "perf_counter#1");
        let args = &dump.call("clGetDeviceFunctionPointerINTEL")["args"];
        assert_eq!(
            json!([args["function_name"], args["function_pointer_ret"]]),
            json!(["helper", "0xf00"])
        );
    });
}
