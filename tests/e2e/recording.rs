//! What is recorded of a call.

use crate::support::*;
use serde_json::json;

#[test]
fn every_kind_of_argument_is_recorded_and_named() {
    let sandbox = Sandbox::on_pocl();
    let printed = sandbox.traced(&[&program("arguments")]).ok().stdout();
    let dump = sandbox.dump();
    let args = |function: &str, index: usize| &dump.assert_whole().calls(function)[index]["args"];

    assert_eq!(args("clGetDeviceIDs", 0)["device_type"], "CL_DEVICE_TYPE_ALL");
    assert_eq!(args("clGetDeviceIDs", 0)["devices"], json!(["device#1"]));
    assert_eq!(args("clGetDeviceInfo", 0)["param_value"], printed.lines().next().unwrap());
    assert_eq!(args("clGetDeviceInfo", 0)["param_value_size_ret"], json!(null));
    assert_eq!(args("clGetDeviceInfo", 1)["param_value"], "CL_DEVICE_TYPE_CPU");
    assert_eq!(
        args("clCreateContextFromType", 0)["properties"],
        json!({"CL_CONTEXT_PLATFORM": "platform#1"})
    );
    assert_eq!(args("clCreateContextFromType", 0)["errcode_ret"], "CL_SUCCESS");
    assert_eq!(
        args("clCreateCommandQueueWithProperties", 0)["properties"],
        json!({"CL_QUEUE_PROPERTIES": "CL_QUEUE_PROFILING_ENABLE"})
    );
    assert_eq!(args("clCreateBuffer", 0)["flags"], "CL_MEM_READ_WRITE|CL_MEM_COPY_HOST_PTR");
    assert_eq!(
        args("clCreateSubBuffer", 0)["buffer_create_info"],
        json!({"origin": 0, "size": 128})
    );
    assert_eq!(args("clCreateImage", 0)["image_format"]["image_channel_data_type"], "CL_FLOAT");
    assert_eq!(args("clCreateImage", 0)["image_desc"]["image_height"], 4);
    let source = args("clCreateProgramWithSource", 1);
    assert_eq!(
        source["strings"],
        json!(["kernel void a() {}", "// \u{fffd}\n kernel void b() {}"])
    );
    assert_eq!(source["strings_hex"][1], hex::encode(b"// \xe9\n kernel void b() {}"));
    assert_eq!(args("clBuildProgram", 1)["options"], "-DX=1 -w");
    assert_eq!(args("clCreateKernelsInProgram", 0)["kernels"], json!(["kernel#2", "kernel#3"]));
    assert_eq!(args("clSetKernelArg", 0)["arg_value"], "2a000000");
    assert_eq!(args("clEnqueueFillBuffer", 0)["pattern"], "01020304");
    assert_eq!(
        *args("clEnqueueNDRangeKernel", 0),
        json!({
            "command_queue": "queue#1", "kernel": "kernel#1", "work_dim": 2, "global_work_offset": null,
            "global_work_size": [8, 2], "local_work_size": [4, 1], "num_events_in_wait_list": 1,
            "event_wait_list": ["event#1"], "event": "event#2",
        })
    );
    assert_eq!(args("clEnqueueReadBufferRect", 0)["region"], json!([8, 2, 1]));
    assert_eq!(args("clEnqueueReadBufferRect", 0)["blocking_read"], true);

    // The second buffer is a new object, even if it has the address of the first.
    assert_eq!(args("clReleaseMemObject", 0)["memobj"], "buffer#1");
    assert_eq!(args("clSetKernelArg", 1)["arg_value"], "buffer#2");
    // The status is known although the application did not ask for it.
    let failed = dump.calls("clCreateBuffer")[2];
    assert_eq!(
        (&failed["status"], &failed["result"]),
        (&json!("CL_INVALID_BUFFER_SIZE"), &json!(null))
    );
    assert_eq!(failed["args"]["errcode_ret"], json!(null));
}

#[test]
fn a_return_address_resolves_to_its_source_line() {
    let (sandbox, app) = (Sandbox::on_mock(), program("retains_device"));
    sandbox.traced(&[&app]).outcome();
    let dump = sandbox.dump();
    let address =
        |value: &serde_json::Value| u64::from_str_radix(&value.as_str().unwrap()[2..], 16).unwrap();
    let module = &dump.of_type("process")[0]["modules"][0];
    assert_eq!(module["path"], app);
    let notes = sandbox.command(&["readelf", "-n", &app]).ok().stdout();
    assert!(notes.contains(&format!("Build ID: {}\n", module["build_id"].as_str().unwrap())));

    let offset =
        address(&dump.call("clRetainDevice")["return_address"]) - address(&module["bias"]) - 1;
    let line = sandbox.command(&["addr2line", "-e", &app, &format!("{offset:x}")]).ok().stdout();
    assert!(line.contains("retains_device.c:6"), "{line}");
}

#[test]
fn a_huge_source_is_recorded_whole() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("huge_source")]).ok();
    let dump = sandbox.dump();
    dump.assert_whole().assert_marks(2);
    let source = dump.calls("clCreateProgramWithSource")[1]["args"]["strings"][0].as_str().unwrap();
    assert!(source.bytes().eq((0..40_000_000u64).map(|i| b'a' + (i * i % 23) as u8)));
}

#[test]
fn times_are_on_one_axis_across_processes() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    sandbox.traced(&["sh", "-c", "$0 1; sleep 0.3; $0 1", &app]).ok();
    let dump = sandbox.dump();

    let (marks, processes) = (dump.calls("clSetKernelArg"), dump.of_type("process"));
    assert!(number(&marks[1]["start_ns"]) - number(&marks[0]["end_ns"]) >= 300_000_000);
    assert!(number(&marks[1]["end_ns"]) < number(&dump.of_type("run")[0]["duration_ns"]));
    let between = |key: &str| number(&processes[1][key]) - number(&processes[0][key]);
    assert!(between("start_ns").abs_diff(between("start_unix_ns")) < 10_000_000);
    assert!(
        dump.of_type("call").is_sorted_by(|a, b| number(&a["end_ns"]) <= number(&b["start_ns"]))
    );
}

#[test]
fn a_storm_of_calls_takes_at_most_eight_bytes_each() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("marks"), "1000000"]).ok();
    assert_eq!(sandbox.summary()["calls"], 1_000_007);
    assert!(sandbox.read(TRACE).len() <= 8_000_000);
}
