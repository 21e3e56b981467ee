//! `bisect` names the expression at which PoCL and Intel's runtime part.

use super::captured;
use crate::support::*;
use crate::whole_runs::verdict;
use serde_json::json;

/// Each work-item writes what its neighbour has computed.
const SOURCE: &str = "\
kernel void k(global const float *in, global float *out) {
    local float tile[8];
    size_t id = get_global_id(0), own = get_local_id(0);
    float x = in[id] * 3;
    tile[own] = 2 * native_log(x);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = tile[own ^ 1];
}
";

#[test]
fn the_first_expression_that_differs_is_found_through_local_memory() {
    let sandbox = captured(Sandbox::on_pocl(), SOURCE, &["512", "8"]);
    sandbox.write("drivers/1.icd", std::fs::read("/etc/OpenCL/vendors/pocl.icd").unwrap());
    sandbox.write("drivers/2.icd", text(repository("target/test-venv/lib/libintelocl.so")));
    let drivers = text(sandbox.path("drivers"));
    let sandbox = sandbox.with("OCL_ICD_VENDORS", &drivers);
    let (status, found) =
        verdict(&sandbox, &["bisect", "--device", "Intel(R) OpenCL", "-o", "t.html"]);
    let (first, line) = (&found["first_difference"], &found["first_difference"]["line"]);
    let element = number(&first["element"]);
    let x = 3.0 * (1.0 + 0.25 * (element ^ 1) as f64);
    let keys = ["writer", "work_item", "expression", "kernel_location", "operands", "ulps"];
    let operands = json!([{"expression": "x", "value": format!("{x:?}")}]);
    assert_eq!(
        json!(keys.map(|key| &line[key])),
        json!([
            [element, 0, 0],
            [element ^ 1, 0, 0],
            "native_log(x)",
            "program1.cl:5",
            operands,
            first["ulps"]
        ]),
        "{first:#}"
    );
    assert_eq!(status, 1);
    for side in ["expected", "got"] {
        assert_eq!(2.0 * line[side].as_f64().unwrap() as f32, first[side].as_f64().unwrap() as f32);
    }
    crate::reports::node(&sandbox, "kernels.js", &["bisected", "t.html"]);
}

#[test]
fn work_groups_that_the_other_device_refuses_are_named_with_the_way_round() {
    let sandbox = captured(Sandbox::on_pocl(), SOURCE, &["512", "8"]);
    let outcome =
        sandbox.cltrace(&["bisect", TRACE]).env("POCL_MAX_WORK_GROUP_SIZE", "4").outcome();
    let shown = outcome.stdout();
    assert!(
        shown.contains("may have chosen its work-groups of 8 for the recorded device"),
        "{shown}"
    );
    assert!(shown.lines().last().unwrap().starts_with("FAILURE in k:1"), "{shown}");
}
