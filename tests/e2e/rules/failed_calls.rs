//! The rules that explain why a call or a build failed.

use super::*;

#[test]
fn failed_call_names_the_cause_of_a_failed_transfer() {
    let trial = Trial::on_pocl("failed-call");
    let made = marked("rules/scene.h", "the buffer a");
    let made = made.rsplit('/').next().unwrap();
    let past = format!(
        "CL_INVALID_VALUE: offset 4 + size 262144 is past the end of buffer#1, 262144 bytes, created at {made}"
    );
    assert_eq!(trial.finds("past the end", "error", &past)["count"], 3);
    for (case, words) in [
        ("copy", "dst_offset 8 + size 262144 is past the end of buffer#2"),
        ("overlap", "bytes 0..64 and 32..96 of buffer#1 overlap"),
        ("rectangle", "the region ends at byte 263168, which is past the end of buffer#1"),
        ("image", "origin[1] 0 + region[1] 9 is past the edge of the 16x8x1 image#1"),
        ("pattern", "pattern_size 4 does not divide size 6"),
        ("host access", "has CL_MEM_HOST_WRITE_ONLY"),
        ("unmap", "is not a mapping of buffer#1"),
        ("null", "buffer is NULL"),
        ("wait list", "num_events_in_wait_list is 1, and event_wait_list is NULL"),
        ("contexts", "belongs to context#2, and queue#1 to context#1"),
    ] {
        trial.finds(case, "error", words);
    }
}

#[test]
fn failed_call_names_the_cause_of_a_failed_launch() {
    let trial = Trial::on_pocl("failed-call");
    for (case, words) in [
        ("unset", "argument 1 (`global int *out`) of kernel `copy` is not set"),
        ("divide", "local size 64 does not divide global size 1000, in dimension 0"),
        ("group", "a work-group of 65536 work-items is more than the 4096"),
        ("required", "has reqd_work_group_size [8, 1, 1]"),
        ("index", "arg_index is 2, and kernel `copy` has 2 arguments"),
        ("size", "arg_size is 8, and argument 1 (`float x`) of kernel `eights` takes 4 bytes"),
        ("local", "is local memory, and arg_value is not NULL"),
        ("name", "program#1 has no kernel `kopy`; its source has `copy`, `eights`"),
        ("unbuilt", "has not been built"),
    ] {
        trial.finds(case, "error", words);
    }
}

#[test]
fn failed_call_names_the_cause_of_a_failed_creation_or_query() {
    let trial = Trial::on_pocl("failed-call");
    for (case, words) in [
        ("empty", "size is 0"),
        ("huge", "is more than the device's CL_DEVICE_MAX_MEM_ALLOC_SIZE"),
        ("flags", "CL_MEM_WRITE_ONLY|CL_MEM_READ_ONLY exclude each other"),
        ("host pointer", "flags has CL_MEM_COPY_HOST_PTR, and host_ptr is NULL"),
        ("alignment", "origin 4 is not a multiple of the device's alignment"),
        ("profiling", "does not have CL_QUEUE_PROFILING_ENABLE"),
        ("room", "param_value_size is 2, which is too small for CL_DEVICE_NAME"),
        ("type", "param_value_size is 4, and CL_DEVICE_MAX_WORK_GROUP_SIZE has 8 bytes"),
    ] {
        trial.finds(case, "error", words);
    }
}

#[test]
fn probes_are_no_errors() {
    let trial = Trial::on_pocl("failed-call");
    assert_eq!(json!(trial.run(&["probes"])), json!([]));
    assert_eq!(trial.sandbox.summary()["failed"], 5);
    assert!(
        trial
            .sandbox
            .cltrace(&["check", TRACE])
            .ok()
            .stdout()
            .contains("5 failed calls only asked")
    );
}

#[test]
fn build_failed_has_the_log_and_the_options() {
    let trial = Trial::on_pocl("build-failed");
    let finding =
        trial.finds("source", "error", "\"-DHEIGHT=1\" (clBuildProgram: CL_BUILD_PROGRAM_FAILURE)");
    for key in ["message", "log"] {
        assert!(finding[key].as_str().unwrap().contains("undeclared identifier 'WIDTH'"));
    }
    trial.finds("options", "error", "\"-nonsense\" (clBuildProgram: CL_INVALID_BUILD_OPTIONS)");
}
