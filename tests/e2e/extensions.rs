//! Functions from `clGetExtensionFunctionAddress`.

use crate::support::*;
use serde_json::json;

fn platforms(revisions: &str) -> Sandbox {
    Sandbox::on_mock().with("MOCK_PLATFORMS", "2").with("MOCK_COMMAND_BUFFER", revisions)
}

const PRINTED: &str =
    "first alloc 100\nsecond alloc 101\nfill early 10 20\nfill late 30 40\n4.5 1\n";

#[test]
fn each_platform_keeps_its_own_function_and_signature() {
    let printed = platforms("0.9.0,0.9.6").compare(&[&program("extensions")], |dump| {
        let sizes: Vec<_> =
            dump.calls("clHostMemAllocINTEL").iter().map(|c| &c["args"]["size"]).collect();
        assert_eq!(sizes, [100, 101]);
        assert_eq!(
            dump.call("clCreateSemaphoreWithPropertiesKHR")["args"]["sema_props"],
            json!({"CL_SEMAPHORE_TYPE_KHR": 1, "CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR": ["device#1"]})
        );
        let fills = dump.calls("clCommandFillBufferKHR");
        let shown = |index: usize| {
            let args = &fills[index]["args"];
            json!([
                args.get("properties").is_some(),
                args["pattern"],
                args["size"],
                args["sync_point"]
            ])
        };
        assert_eq!([shown(0), shown(1)], [json!([false, "61", 20, 7]), json!([true, "62", 40, 7])]);
        // Asking for the revision is the tracer's own business.
        assert_eq!(dump.calls("clGetDeviceInfo").len(), 0);
        assert_eq!(dump.call("clMultiplyMOCK")["args"], json!({}));
        assert_eq!(dump.of_type("loss").len(), 0);
    });
    assert_eq!(printed, PRINTED);
}

/// The `size` of each fill.
fn sizes_of_fills(dump: &Dump) -> serde_json::Value {
    assert_eq!(dump.of_type("loss").len(), 0);
    assert!(dump.warnings.contains("does not know the parameters of clCommandFillBufferKHR"));
    dump.calls("clCommandFillBufferKHR").iter().map(|call| call["args"]["size"].clone()).collect()
}

#[test]
fn an_unknown_revision_is_recorded_without_arguments() {
    let printed = platforms("0.9.0,0.9.99").compare(&[&program("extensions")], |dump| {
        assert_eq!(sizes_of_fills(&dump), json!([20, null]));
    });
    assert_eq!(printed, PRINTED);
}

#[test]
fn a_platform_too_old_to_state_revisions_is_not_asked() {
    let sandbox = platforms("0.9.0,0.9.6").with("MOCK_VERSION", "1.2");
    sandbox.compare(&[&program("extensions")], |dump| {
        assert_eq!(sizes_of_fills(&dump), json!([null, null]));
    });
}

#[test]
fn looking_up_unknown_functions_is_no_loss() {
    let app = program("unknown_functions");
    Sandbox::on_mock().compare(&[&app, "1000", "0"], |dump| _ = dump.assert_whole());
}

#[test]
fn an_unknown_function_gets_its_arguments_and_is_recorded_with_its_name_times_and_place() {
    let sandbox = Sandbox::on_mock();
    let printed = sandbox.compare(&[&program("unknown_functions"), "3", "3"], |dump| {
        let call = dump.call("clEnqueueMixMOCK");
        assert_eq!(call["location"], marked("programs/unknown_functions.c", "the call"));
        assert_eq!(json!([call["args"], call["outcome"]]), json!([{}, "returned"]));
        assert!(number(&call["start_ns"]) < number(&call["end_ns"]));
        assert_eq!(dump.calls("clMultiplyMOCK2").len(), 2);
        assert_eq!([dump.of_type("loss").len(), dump.of_type("command").len()], [0, 0]);
    });
    assert_eq!(printed, "83 1536\n");
    let functions = sandbox.summary()["functions"].to_string();
    assert!(functions.contains("clEnqueueMixMOCK") && !functions.contains("unknown"));
    assert!(sandbox.findings().iter().all(|finding| finding["severity"] != "error"));
    sandbox.cltrace(&["report", TRACE, "-o", "report.html"]).ok();
}

#[test]
fn settings_choose_among_unknown_functions_too() {
    let sandbox = Sandbox::on_mock().with("CLTRACE_FUNCTIONS", "!clEnqueue*");
    sandbox.traced(&[&program("unknown_functions"), "1", "1"]).ok();
    let dump = sandbox.dump();
    assert_eq!(["clEnqueueMixMOCK", "clMultiplyMOCK0"].map(|it| dump.calls(it).len()), [0, 2]);
}

#[test]
fn calls_to_more_unknown_functions_than_a_trace_has_room_for_are_a_loss() {
    Sandbox::on_mock().compare(&[&program("unknown_functions"), "129", "129"], |dump| {
        assert_eq!(dump.calls("clMultiplyMOCK127").len(), 2);
        dump.loss("calls to clMultiplyMOCK128 are forwarded but not recorded");
    });
}

#[test]
fn command_buffers_are_traced_on_pocl() {
    let printed = Sandbox::on_pocl().compare(&[&program("command_buffer")], |dump| {
        let recorded = &dump.assert_whole().call("clCommandNDRangeKernelKHR")["args"];
        assert_eq!(recorded["command_buffer"], "command_buffer#1");
        assert_eq!(recorded["global_work_size"], json!([16]));
        assert_eq!(dump.calls("clEnqueueCommandBufferKHR").len(), 2);
    });
    assert_eq!(printed, "9\n");
}
