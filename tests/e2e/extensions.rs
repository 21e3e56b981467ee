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
        dump.loss("clMultiplyMOCK are forwarded but not recorded");
        assert_eq!(dump.of_type("loss").len(), 1);
    });
    assert_eq!(printed, PRINTED);
}

#[test]
fn an_unknown_revision_is_forwarded_untouched() {
    let printed = platforms("0.9.0,0.9.99").compare(&[&program("extensions")], |dump| {
        assert_eq!(dump.call("clCommandFillBufferKHR")["args"]["size"], 20);
        dump.loss("revision 0.9.99 of cl_khr_command_buffer");
    });
    assert_eq!(printed, PRINTED);
}

#[test]
fn a_platform_too_old_to_state_revisions_is_not_asked() {
    platforms("0.9.0,0.9.6").with("MOCK_VERSION", "1.2").compare(
        &[&program("extensions")],
        |dump| {
            assert_eq!(dump.calls("clCommandFillBufferKHR").len(), 0);
            dump.loss("which is not stated");
        },
    );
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
