//! The rules about what the host hands to a device: kernels' arguments, and the host's own memory.

use super::Trial;
use crate::support::*;
use serde_json::json;

#[test]
fn aliased_image() {
    let trial = Trial::on_pocl("aliased-image");
    let words = "argument 0 (`read_only image2d_t in`) and argument 1 (`write_only image2d_t out`) of kernel `twice` are the same image, image#1";
    trial.finds("same", "error", words);
    trial.finds("no work", "error", words);
    trial.finds("conditional", "warning", "possible: argument 0");
}

#[test]
fn read_only() {
    let trial = Trial::on_pocl("read-only");
    let words = "kernel `peek` writes buffer#3 through argument 1 (`global int *out`), but it was created with CL_MEM_READ_ONLY";
    trial.finds("swapped", "error", words);
    trial.finds("sub-buffer", "error", "writes buffer#4 (a part of buffer#3)");
    trial.finds("flag", "error", "kernel `k` atomically updates buffer#3");
    trial.finds("conditional", "warning", "possible: kernel `k` writes buffer#3");
}

#[test]
fn argument_type() {
    let trial = Trial::on_pocl("argument-type");
    let words = "argument 1 (`float x`) of kernel `k` gets bytes that are 4.2e-45 as a float, but 3 as an int";
    trial.finds("int", "warning", words);
    trial.finds("negative", "warning", "NaN as a float, but -1 as an int");
    trial.finds("long", "warning", "3.5e-323 as a double, but 7 as a long");
    trial.finds("vector", "warning", "but 1 as an int");
    let finding = trial.finds(
        "struct",
        "error",
        "(`Body body`) of kernel `k` takes 32 bytes, but arg_size is 16",
    );
    assert!(finding["notes"].to_string().contains("Body has `id` at byte 0, `place` at byte 16"));
}

#[test]
fn struct_size() {
    let trial = Trial::on_pocl("struct-size");
    let words = "the host wrote 1280 bytes of buffer#1 for argument 0 (`global const Body *in`) of kernel `masses`, \
        which is not a multiple of sizeof(Body) = 48; the kernel reads up to byte 3060";
    assert_eq!(trial.finds("padding", "warning", words)["possible"], false);
    assert_eq!(trial.finds("triples", "warning", "sizeof(float3) = 16")["possible"], true);
    assert_eq!(json!(trial.run(&["innocent"])), json!([]));
}

#[test]
fn overlapping_host_memory() {
    let trial = Trial::on_pocl("overlapping-host-memory");
    let words = "kernel `copy` writes buffer#4 and reads buffer#3, which were created with CL_MEM_USE_HOST_PTR";
    trial.finds("one launch", "error", words);
    trial.finds("copy", "error", "the copy buffer writes buffer#4 and reads buffer#3");
    trial.finds(
        "stale",
        "warning",
        "possible: kernel `copy` reads buffer#4, which has the same host memory as buffer#3",
    );
}

#[test]
fn host_memory_changed() {
    let trial =
        Trial::of("host-memory-changed", Sandbox::on_pocl().with("CLTRACE_HASH_TRANSFERS", "on"));
    assert_eq!(trial.finds("refilled", "error", "changed before any wait for it")["count"], 3);
    trial.finds("polled", "error", "the same range has other contents");
    trial.finds("unchanged", "error", "the same range has other contents");
    assert_eq!(json!(trial.run(&["staged"])), json!([]));
}

#[test]
fn read_not_awaited() {
    let trial = Trial::of("read-not-awaited", Sandbox::on_mock());
    for case in ["no wait", "other event", "other queue", "callback"] {
        trial.finds(case, "warning", "nothing waited for it before the process exited");
    }
}
