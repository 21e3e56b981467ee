//! Other people's programs, on PoCL.

use crate::support::*;
use crate::whole_runs::{assert_repeats, capture};
use std::collections::BTreeMap;

pub const FFMPEG: &str = "ffmpeg -nostdin -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi \
    -i testsrc2=s=320x240:d=1 -vf format=yuv420p,hwupload,unsharp_opencl,hwdownload,format=yuv420p -f md5 -";

/// The calls of each function, as ltrace counts them at the loader's entry points.
fn counted_by_ltrace(sandbox: &Sandbox, argv: &[&str]) -> BTreeMap<String, u64> {
    // ltrace and the program take turns at every call, which is much quicker on one core.
    let one_core = ["taskset", "-c", &current_core()];
    let ltrace = ["ltrace", "-f", "-c", "-o", "counts", "-L", "-x", "cl*@libOpenCL.so*"];
    sandbox.command(&[&one_core[..], &ltrace, argv].concat()).ok();
    let table = String::from_utf8(sandbox.read("counts")).unwrap();
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, count, name] if name.starts_with("cl") => {
            Some((name.into(), count.parse().unwrap()))
        }
        _ => None,
    };
    table.lines().filter_map(row).collect()
}

fn assert_counts_agree(sandbox: &Sandbox, argv: &[&str]) {
    let summary = sandbox.summary();
    let count = |row: &serde_json::Value| {
        (row["function"].as_str().unwrap().to_owned(), row["count"].as_u64().unwrap())
    };
    let mut ours: BTreeMap<_, _> =
        summary["functions"].as_array().unwrap().iter().map(count).collect();
    // The loader does not export this one, so ltrace cannot see it.
    ours.remove("clGetICDLoaderInfoOCLICD");
    assert!(ours.len() > 10);
    let enqueues = ours.iter().filter(|(function, _)| function.starts_with("clEnqueue"));
    assert_eq!(summary["commands"], enqueues.map(|(_, count)| count).sum::<u64>());
    assert_eq!(summary["untimed"], serde_json::json!({}));
    assert_eq!(ours, counted_by_ltrace(sandbox, argv));
}

#[test]
fn clinfo_prints_the_same_and_ltrace_agrees() {
    // PoCL otherwise derives the device's memory from what is free at the moment.
    let sandbox = Sandbox::on_pocl().with("POCL_MEMORY_LIMIT", "1");
    assert!(
        sandbox
            .compare(&["clinfo"], |dump| _ = dump.assert_whole())
            .contains("Portable Computing Language")
    );
    assert_counts_agree(&sandbox, &["clinfo"]);
}

#[test]
fn ffmpeg_prints_the_same_and_ltrace_agrees() {
    let (sandbox, argv) = (Sandbox::on_pocl(), FFMPEG.split_whitespace().collect::<Vec<_>>());
    assert!(sandbox.compare(&argv, |dump| _ = dump.assert_whole()).starts_with("MD5="));
    assert_counts_agree(&sandbox, &argv);
}

#[test]
fn clpeak_prints_the_same_and_ltrace_agrees() {
    // ltrace stops it at each of 100,000 calls, which takes minutes on a busy machine.
    let sandbox = Sandbox::on_pocl().with_time_limit(600);
    let argv = ["clpeak", "--kernel-latency"];
    let without_figures =
        |outcome: Outcome| outcome.stdout().replace(|c: char| c.is_ascii_digit(), "");
    assert_eq!(
        without_figures(sandbox.traced(&argv).ok()),
        without_figures(sandbox.command(&argv).ok())
    );
    assert_counts_agree(&sandbox, &argv);
}

/// The traced run comes first, so that it is the one that compiles the kernels.
fn script_gives_the_same_result_cold_and_warm(python: &str, script: &str, loader: &str) {
    let sandbox = Sandbox::on_pocl().with("OPENCV_OPENCL_DEVICE", ":CPU:");
    let cache = text(sandbox.path("cache"));
    let sandbox = sandbox.with("XDG_CACHE_HOME", &cache);
    let argv = [python, &text(repository("tests/programs").join(script))];
    let check = |dump: Dump| {
        assert!(!dump.assert_whole().calls("clEnqueueNDRangeKernel").is_empty());
        assert!(dump.of_type("process")[0]["modules"].to_string().contains(loader));
    };
    let cold = sandbox.traced(&argv).ok().stdout();
    check(sandbox.dump());
    assert_eq!(sandbox.compare(&argv, check), cold);
}

#[test]
fn debians_pyopencl() {
    script_gives_the_same_result_cold_and_warm(
        "/usr/bin/python3",
        "uses_pyopencl.py",
        "libOpenCL.so.1",
    );
}

#[test]
fn the_pyopencl_wheel_with_its_renamed_loader() {
    script_gives_the_same_result_cold_and_warm(&python(), "uses_pyopencl.py", "libOpenCL-");
}

#[test]
fn opencv() {
    script_gives_the_same_result_cold_and_warm(&python(), "uses_opencv.py", "libOpenCL.so");
}

#[test]
fn whole_runs_replay_as_equal_and_pass_as_c() {
    let script = |name: &str| vec![python(), text(repository("tests/programs").join(name))];
    for (sandbox, argv) in [
        (Sandbox::on_pocl(), FFMPEG.split_whitespace().map(String::from).collect()),
        (Sandbox::on_pocl().with("OPENCV_OPENCL_DEVICE", ":CPU:"), script("uses_opencv.py")),
        (Sandbox::on_pocl(), script("uses_pyopencl.py")),
        (Sandbox::on_intel(), script("uses_dpnp.py")),
    ] {
        capture(&sandbox, &argv.iter().map(String::as_str).collect::<Vec<_>>());
        assert_repeats(&sandbox);
    }
}
