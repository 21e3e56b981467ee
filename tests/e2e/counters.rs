//! `profile --counters`, with stand-ins for CUDA's driver and for `ncu`. The PTX and the CSV are real.

use crate::machine_code::{
    assert_notes, at, capture, directory, line, on_nvidia, profiles, values,
};
use crate::support::*;
use serde_json::json;

/// `--as` only spares the test the measuring of the device's peaks.
const FLAGS: [&str; 3] = ["--as", "sm_90", "--counters"];
const REPORT: &str = "t.tiles.1.ncu-rep";

fn with_capture(kernel: &str) -> Sandbox {
    let library = compile("libcuda.so.1", &["mock/nvidia/cuda.c"], &["-shared", "-fPIC"]);
    let sandbox = on_nvidia().with("LD_LIBRARY_PATH", library.rsplit_once('/').unwrap().0);
    let module = text(sandbox.path("module.ptx"));
    let sandbox =
        sandbox.with("MOCK_CUDA_PTX", &module).with("MOCK_SOURCE_DIRECTORY", &directory());
    capture(&sandbox, &[kernel]);
    sandbox
}

#[test]
fn a_launch_runs_under_cuda_with_its_offsets_and_every_kind_of_argument() {
    let sandbox = with_capture("tiles");
    let counters = &profiles(&sandbox, &FLAGS)[0]["counters"];
    assert_eq!(values(counters, &["outputs", "report"]), json!(["equal", REPORT]));
    assert_notes(counters, "99 registers under CUDA, and 24 under OpenCL");
    // Each of 120 warps stores to every second bank, and loads one sector from each of two arrays.
    let keys = ["local_passes", "ideal_local_passes", "global_sectors", "active_lane_share"];
    assert_eq!(
        values(line(&counters["lines"], &at("conflict")), &keys),
        json!([240, 120, 240, 1.0])
    );
    assert_eq!(line(&counters["lines"], &at("barrier"))["instructions_executed"], 120);
    let lines = counters["lines"].as_array().unwrap().iter();
    assert_eq!(
        counters["instructions_executed"],
        lines.map(|it| number(&it["instructions_executed"])).sum::<u64>()
    );
    assert!(
        number(&counters["dram_bytes_read"]) > 0 && counters["stalls"][0]["reason"].is_string()
    );

    let report = String::from_utf8(sandbox.read(REPORT)).unwrap();
    assert!(report.contains("kernel void tiles(") && report.contains("/* twice */"));
    let module = String::from_utf8(sandbox.read("module.ptx")).unwrap();
    for gone in
        [".ptr", "%envreg", ".samplerref", ".entry strided", "[tiles_param_4]", "inlined_at"]
    {
        assert!(!module.contains(gone), "{gone} is in {module}");
    }
    for new in ["cltrace_local_arguments+528;", "ld.global.nc.f32", "[cltrace_environment+16]"] {
        assert!(module.contains(new), "{new} is not in {module}");
    }
}

#[test]
fn where_there_are_no_counters_it_says_why_and_gives_the_rest() {
    let mut sandbox = with_capture("tiles");
    let cases = [
        ("MOCK_CUDA_FAULT", "wrong", "3840 of the 4096 numbers in buffer#2 (out) differ"),
        ("MOCK_CUDA_FAULT", "crash", "cuCtxSynchronize failed with CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("MOCK_NCU_FORBIDDEN", "1", "the driver lets only root read the counters"),
    ];
    for (variable, value, reason) in cases {
        sandbox = sandbox.with(variable, value);
        let launch = &profiles(&sandbox, &FLAGS)[0];
        assert_notes(launch, reason);
        assert!(launch["counters"].is_null() && !sandbox.path(REPORT).exists());
        assert_eq!(launch["machine_code"]["registers"], 24);
    }
    assert_notes(&profiles(&with_capture("pixels"), &FLAGS)[0], "the kernel takes an image");
}

#[test]
fn the_report_of_a_server_comes_back_under_the_users_name_for_it() {
    let sandbox = with_capture("tiles");
    let cache = text(sandbox.path("server"));
    let sandbox = sandbox.with("XDG_CACHE_HOME", &cache);
    // The server is this machine, with the stand-ins.
    let server = ["--remote", "server", "--ssh", "sh -c 'cd / && exec sh -c \"$1\"'"];
    let launch = &profiles(&sandbox, &[&FLAGS[..], &server].concat())[0];
    assert_eq!(values(&launch["counters"], &["outputs", "report"]), json!(["equal", REPORT]));
    assert!(String::from_utf8(sandbox.read(REPORT)).unwrap().contains("kernel void tiles("));
    assert_eq!(sandbox.path("server/cltrace/traces").read_dir().unwrap().count(), 0);
}
