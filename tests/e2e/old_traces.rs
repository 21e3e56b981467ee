//! A trace of each released format version still opens, whole.

use crate::support::*;
use collector::format::annotation::Annotation;
use collector::format::frame::{HEADER_LENGTH, Header, METADATA, Unpacker};
use collector::format::metadata::Metadata;
use collector::format::{header, wire};
use collector::read::{Call, Calls, Item, Recording, Trace};
use serde_json::json;
use std::collections::BTreeSet;

const SPOOL: &str = "v1-troubled.cltrace.5d52ca1e00004705.spool";

/// programs/every_command.c, builds.c, and ends_by.c killed by SIGKILL, in one run on PoCL.
#[test]
fn version_1() {
    let sandbox = Sandbox::on_mock();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1.cltrace")).unwrap());
    let summary = sandbox.summary();
    let keys = ["processes", "calls", "failed", "never_returned", "commands", "peak_memory_bytes"];
    assert_eq!(json!(keys.map(|key| &summary[key])), json!([3, 5096, 2, 1, 17, 11_240]));
    assert_eq!(
        json!([summary["build_ns"], summary["kernels"][1]["total_ns"]]),
        json!([1_667_115_077, 9989])
    );

    let device = &summary["devices"][0];
    assert_eq!(
        json!([device["name"], device["driver_version"]]),
        json!(["pthread-haswell-AMD EPYC", null])
    );

    let dump = sandbox.dump();
    let launch = *dump.assert_whole().of_type("command").last().unwrap();
    assert_eq!(launch["args"][1], json!({"name": "factor", "type": "const float", "value": 1.5}));
    assert_eq!(dump.of_type("process")[2]["argv"], json!(["./ends_by", "kill"]));
    assert_eq!(dump.of_type("run")[0]["exit_status"], 137);
}

/// programs/launches_kernels.c on the mock driver: with a code object of AMD's, with AMD's queries,
/// and with a binary of Intel's.
#[test]
fn version_1_with_the_vendors_facts() {
    let sandbox = Sandbox::on_mock();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-vendors.cltrace")).unwrap());
    let dump = sandbox.dump();
    let launches = dump.assert_whole().of_type("command").into_iter();
    let figures: Vec<_> = launches.map(|it| [&it["registers"], &it["occupancy"]]).collect();
    assert_eq!(json!(figures), json!([[65, 0.3], [129, 0.625], [128, 0.5]]));
    assert_eq!(sandbox.summary()["drivers"][2]["vendor"], "Intel(R) Corporation");
}

/// programs/histogram.c with stacks, digests and a capture; steps.c as a rank that was filtered and
/// paused; and hands_over.c in a flight recorder. All have their source lines in them.
#[test]
fn version_1_with_every_optional_record() {
    let sandbox = Sandbox::on_pocl();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-optional.cltrace")).unwrap());
    let summary = sandbox.summary();
    let keys = ["processes", "commands", "slowest_rank", "losses"];
    assert_eq!(json!(keys.map(|key| &summary[key])), json!([3, 15, 3, []]));
    assert_eq!(summary["calls"], 46_609);
    assert_eq!(summary["drivers"][0]["platform"], "Portable Computing Language");
    assert_eq!(summary["caveats"].as_array().unwrap().len(), 4);
    assert_eq!(
        json!([summary["ranges"][0]["range"], summary["ranges"][0]["count"]]),
        json!(["step", 4])
    );

    let dump = sandbox.dump_with(&[TRACE, "--function", "clEnqueueNDRangeKernel"]);
    let launch = dump.calls("clEnqueueNDRangeKernel")[0];
    assert_eq!(launch["location"], "./tests/programs/histogram.c:50");
    assert!(launch["stack"].as_array().unwrap().len() > 1);
    assert!(sandbox.cltrace(&["replay", TRACE]).ok().stdout().contains("(bins): equal"));
}

/// The kinds of note, and the codecs and flags of frames, in an undamaged trace.
fn kinds_in_frames(mut trace: &[u8]) -> BTreeSet<String> {
    let (mut kinds, mut unpacker) = (BTreeSet::new(), Unpacker::default());
    while !trace.is_empty() {
        let Some(frame) = Header::parse(trace) else {
            header::check(trace).unwrap();
            trace = &trace[header::LENGTH..];
            continue;
        };
        let (bytes, mut records) =
            (trace.split_off(..frame.frame_length() as usize).unwrap(), Vec::new());
        kinds.extend([format!("codec {}", bytes[38]), format!("flags {}", frame.frame_info.flags)]);
        unpacker.unpack(&frame, &bytes[HEADER_LENGTH..], &mut records).unwrap();
        let mut notes = if frame.frame_info.stream == METADATA { &records[..] } else { &[] };
        while let Some(&kind) = notes.first() {
            if let Metadata::Omission(omission) = Metadata::take(&mut notes).unwrap() {
                kinds.insert(format!("omission {}", wire::encode(&omission)[0]));
            }
            kinds.insert(format!("note {kind}"));
        }
    }
    kinds
}

/// The kinds of annotation and their variants, and the layouts of the calls' parameters.
fn kinds_in_streams(recording: &Recording) -> BTreeSet<String> {
    let (mut kinds, mut call) = (BTreeSet::new(), Call::default());
    for stream in &recording.streams {
        let mut calls = Calls::new(stream, &recording.table);
        while let Some(item) = calls.read(&mut call) {
            if item == Item::Call {
                let params = &recording.table[call.function].params;
                kinds.extend(params.iter().map(|it| format!("layout {}", it.layout as u8)));
                let attached = [
                    (1, !calls.thread_name.is_empty()),
                    (4, !call.stack.is_empty()),
                    (5, call.digest.is_some()),
                ];
                kinds.extend(attached.iter().filter(|it| it.1).map(|it| format!("aside {}", it.0)));
                continue;
            }
            kinds.insert(format!("aside {}", calls.annotation.encode().0));
            kinds.extend(match &calls.annotation {
                Annotation::Command(end) => {
                    Some(format!("outcome {}", wire::encode(&end.timing)[0]))
                }
                Annotation::Capture(part) => Some(format!("part {}", wire::encode(&part.body)[0])),
                Annotation::Note(note) => Some(format!("fact {}", wire::encode(&note.fact)[0])),
                _ => None,
            });
        }
        assert_eq!(calls.fault, None);
    }
    kinds
}

/// The two above, with what only a troubled run has: commands without times for each reason, captures
/// that failed, a source longer than a chunk, a limit on the file's size, and a spool left by SIGKILL.
#[test]
fn version_1_with_every_kind_of_record() {
    let (sandbox, read) = (Sandbox::on_mock(), |name: &str| {
        std::fs::read(repository("tests/traces").join(name)).unwrap()
    });
    let whole = ["v1.cltrace", "v1-optional.cltrace", "v1-troubled.cltrace"].map(read).concat();
    sandbox.write(TRACE, &whole);
    sandbox.write(SPOOL, read(SPOOL));

    let mut found = kinds_in_frames(&whole);
    let trace = Trace::open(&sandbox.path(TRACE), &|_, _| {}).unwrap();
    found.extend(trace.recordings.iter().flat_map(kinds_in_streams));
    let specified = [
        ("note", 1..=13),
        ("omission", 0..=3),
        ("codec", 0..=2),
        ("flags", 0..=1),
        ("layout", 0..=6),
        ("aside", 1..=8),
        ("outcome", 0..=6),
        ("part", 0..=3),
    ];
    let specified = specified
        .into_iter()
        .flat_map(|(what, numbers)| numbers.map(move |it| format!("{what} {it}")));
    assert_eq!(found, specified.collect());

    let summary = sandbox.summary();
    let keys = ["processes", "calls", "commands"];
    assert_eq!(json!(keys.map(|key| &summary[key])), json!([13, 61163, 79]));
    assert_eq!(
        summary["untimed"],
        json!({
            "it failed with CL_DEVICE_NOT_FOUND": 1,
            "it had not ended when its queue was released": 1,
            "its function gives no event": 1,
            "its queue refused profiling": 2,
            "not in the sample": 12,
            "the driver gave no times: CL_INVALID_OPERATION": 2,
        })
    );
    // Not the call whose exit went beyond the limit on the size.
    assert_eq!(summary["never_returned"], 2);
    let lost: Vec<_> =
        summary["losses"].as_array().unwrap().iter().map(|it| &it["calls"]).collect();
    assert_eq!(json!(lost), json!([195696]));
}

/// A pyopencl script that doubles 64 ones, under `--capture-all` on PoCL.
#[test]
fn version_1_with_lines_of_python_and_a_whole_capture() {
    let sandbox = Sandbox::on_pocl();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-python.cltrace")).unwrap());
    let dump = sandbox.dump();
    assert_eq!(dump.assert_whole().of_type("call").len(), 112);
    let launch = dump.of_type("command").into_iter().find(|it| it["kernel"].is_string()).unwrap();
    assert_eq!(
        json!([launch["location"], launch["caller"]]),
        json!(["/srv/app/sums.py:3", "double"])
    );
    assert!(sandbox.cltrace(&["replay", "--all", TRACE]).ok().stdout().contains("all equal"));
}

/// programs/hard_to_capture.c on PoCL, with a refused launch, a complete one, a cancelled one
/// and another complete one, under `--capture 'add:*'`.
#[test]
fn version_1_with_launches_captured_as_notes() {
    let sandbox = Sandbox::on_pocl();
    let bytes = std::fs::read(repository("tests/traces/v1-launches.cltrace")).unwrap();
    sandbox.write(TRACE, &bytes);
    let mut found = kinds_in_frames(&bytes);
    let trace = Trace::open(&sandbox.path(TRACE), &|_, _| {}).unwrap();
    found.extend(trace.recordings.iter().flat_map(kinds_in_streams));
    for kind in ["note 25", "fact 3", "fact 5", "fact 8", "fact 9", "fact 10", "fact 11"] {
        assert!(found.contains(kind), "{kind}");
    }
    assert_eq!(sandbox.dump().assert_whole().calls("clEnqueueNDRangeKernel").len(), 4);
    let replay = |launch| sandbox.cltrace(&["replay", TRACE, "--launch", launch]);
    for launch in ["add:1", "add:3"] {
        assert!(replay(launch).ok().stdout().contains("buffer#1 (v): equal"));
    }
    replay("add:2").refuses(2, "cannot capture commands that an error cancels");
}

/// programs/launches.c on the mock driver, under qemu-user.
#[test]
fn version_1_from_aarch64() {
    let sandbox = Sandbox::on_mock();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-aarch64.cltrace")).unwrap());
    assert_eq!(
        sandbox.dump().assert_whole().calls("clFinish")[3]["location"],
        "/srv/app/launches.c:15"
    );
    assert_eq!(sandbox.summary()["kernels"][0]["total_ns"], 40 * 20_000);
}

/// What a trace says of its own gaps: an unknown function, a driver that did not load, a process that
/// could not record, a Python without the GIL, and whole captures of which two ended early.
#[test]
fn version_1_with_every_kind_of_gap_and_of_captured_fact() {
    let sandbox = Sandbox::on_mock();
    let whole = ["v1-gaps.cltrace", "v1-python.cltrace"]
        .map(|name| std::fs::read(repository("tests/traces").join(name)).unwrap());
    sandbox.write(TRACE, whole.concat());
    let mut found = kinds_in_frames(&whole.concat());
    let trace = Trace::open(&sandbox.path(TRACE), &|_, _| {}).unwrap();
    found.extend(trace.recordings.iter().flat_map(kinds_in_streams));
    for (what, numbers) in
        [("note", 14..=19), ("note", 24..=24), ("aside", 16..=16), ("fact", 0..=6)]
    {
        for kind in numbers.map(|it| format!("{what} {it}")) {
            assert!(found.contains(&kind), "{kind}");
        }
    }
    // Pieces are read only by a replay, as in the test of the second fixture.
    let summary = sandbox.summary();
    assert!(summary["caveats"].to_string().contains("gives no lines"));
    assert!(summary["losses"].to_string().contains("stacks cannot be"));
    assert_eq!(sandbox.dump().calls("clMultiplyMOCK0").len(), 2);
    assert!(sandbox.findings().iter().any(|it| it["message"].to_string().contains("libgone.so")));
}

/// programs/paces.c with `--device-timing auto` on a mock GPU, hard_to_capture.c passing a pointer to the
/// heap under `--capture-all`, and a program that creates two kernels of one name.
#[test]
fn version_1_with_timed_stretches_and_a_pointer_that_was_not_followed() {
    let sandbox = Sandbox::on_pocl();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-sampled.cltrace")).unwrap());
    sandbox.dump().assert_whole();
    let summary = sandbox.summary();
    assert_eq!(json!([summary["calls"], summary["commands"]]), json!([15_048, 5404]));
    assert!(summary["caveats"][0].as_str().unwrap().contains("measured cost of 8.53 µs"));
    let kernels = summary["kernels"].as_array().unwrap().iter();
    assert_eq!(
        json!(Vec::from_iter(kernels.map(|it| [&it["kernel"], &it["count"], &it["timed"]]))),
        json!([["tiny", 4800, 1000], ["peek", 1, 1], ["k", 2, 2]])
    );
    let replay = sandbox.cltrace(&["replay", "--all", TRACE]).outcome();
    assert!(replay.stdout().contains("the host's memory that argument 0 may point to"));
    assert_eq!(replay.status(), 2);
}

/// programs/sanitized.c under `sanitize --kernel 'shift:2-' --checks all`: the case `includes`, and then `steps 1`
/// from a binary that the run did not build.
#[test]
fn version_1_with_the_verdicts_of_sanitize() {
    let sandbox = Sandbox::on_pocl();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-sanitized.cltrace")).unwrap());
    sandbox.dump().assert_whole();
    let report = sandbox.cltrace(&["check", "--json", TRACE]).outcome().stdout();
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let errors =
        report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == "error");
    let keys = ["kernel_location", "launch", "work_item", "memory", "index", "count", "captured"];
    assert_eq!(
        json!(Vec::from_iter(errors.map(|it| keys.map(|key| &it[key])))),
        json!([
            ["put.h:2", 3, [63, 0, 0], "to", 64, 2, true],
            [null, 3, null, "argument 1", 256, 2, false]
        ])
    );
    let unchecked = report["sanitized"]["unchecked"].as_array().unwrap().iter();
    let unchecked = Vec::from_iter(unchecked.map(|it| [&it["launches"], &it["guard_zones"]]));
    assert_eq!(
        json!([report["sanitized"]["checked_launches"], unchecked]),
        json!([4, [[2, false], [4, true]]])
    );
}

/// programs/tunable.c on PoCL, with an override that got three of its four launches, and one that got none.
#[test]
fn version_1_with_overrides() {
    let sandbox = Sandbox::on_pocl();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-overrides.cltrace")).unwrap());
    let dump = sandbox.dump();
    assert_eq!((dump.of_type("call").len(), dump.of_type("loss").len()), (46, 0));
    let overrides = dump.of_type("process")[0]["overrides"].as_array().unwrap().clone();
    let keys = ["kernel", "applied", "passed_over", "reason"];
    assert_eq!(
        json!(Vec::from_iter(overrides.iter().map(|it| keys.map(|key| &it[key])))),
        json!([["k", 3, 1, "argument 2 is 1"], ["absent", 0, 0, null]])
    );
    assert!(overrides[0]["source"].as_str().unwrap().contains("out[0] = 2;"));
}
