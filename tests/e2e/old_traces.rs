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
