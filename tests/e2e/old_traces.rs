//! A trace of each released format version still opens, whole.

use crate::support::*;
use serde_json::json;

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

    let dump = sandbox.dump();
    let launch = *dump.assert_whole().of_type("command").last().unwrap();
    assert_eq!(launch["args"][1], json!({"name": "factor", "type": "const float", "value": 1.5}));
    assert_eq!(dump.of_type("process")[2]["argv"], json!(["./ends_by", "kill"]));
    assert_eq!(dump.of_type("run")[0]["exit_status"], 137);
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
