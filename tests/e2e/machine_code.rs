//! `profile` shows a kernel's machine code, registers and occupancy. PoCL, Intel's runtime, clang and `ocloc` are
//! real. For NVIDIA, tests/mock/nvidia has what its driver and tools gave for the same kernels.

use crate::support::*;
use serde_json::{Value, json};

const KERNELS: &str = "programs/machine_code/kernels.cl";

pub fn directory() -> String {
    text(repository("tests/programs/machine_code"))
}

/// The location of the kernels' line with this comment.
pub fn at(comment: &str) -> String {
    format!("program1.cl:{}", marked(KERNELS, comment).rsplit(':').next().unwrap())
}

pub fn capture(sandbox: &Sandbox, kernels: &[&str]) {
    let application = compile("machine_code", &["programs/machine_code/main.c"], &["-lOpenCL"]);
    let start = ["run", "-o", TRACE, "--capture", "*", "--", &application, &directory()];
    sandbox.cltrace(&[&start, kernels].concat()).ok();
}

/// PoCL, passed off as a vendor's GPU whose programs have this binary.
fn disguised(vendor: &str, binary: &str) -> Sandbox {
    let driver = compile("libdisguise.so", &["mock/disguise.c"], &["-shared", "-fPIC"]);
    let sandbox = Sandbox::on_pocl().with("OCL_ICD_VENDORS", &driver);
    sandbox.with("DISGUISE", vendor).with("DISGUISE_BINARY", binary)
}

/// With the stand-ins for the CUDA toolkit.
pub fn on_nvidia() -> Sandbox {
    let sample = |name: &str| text(repository("tests/mock/nvidia").join(name));
    let sandbox =
        disguised("nvidia", &sample("kernels.ptx")).with("DISGUISE_LOG", &sample("build.log"));
    sandbox.with("PATH", &format!("{}:/usr/bin:/bin", sample("bin")))
}

pub fn profiles(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    let printed = sandbox.cltrace(&[&["profile", TRACE, "--json"], flags].concat()).ok().stdout();
    serde_json::from_str::<Value>(&printed).unwrap()["launches"].as_array().unwrap().clone()
}

/// The element of a list that is at a location.
#[track_caller]
pub fn line<'a>(list: &'a Value, location: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|it| it["kernel_location"] == location);
    found.unwrap_or_else(|| panic!("{location} is not in {list}"))
}

pub fn values(object: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| object[key].clone()).collect()
}

#[track_caller]
pub fn assert_notes(object: &Value, words: &str) {
    assert!(object["notes"].to_string().contains(words), "{words:?} is not in {}", object["notes"]);
}

#[track_caller]
fn assert_has(code: &Value, location: &str, kind: &str) {
    let line = line(&code["lines"], location);
    assert!(line["mix"][kind].is_u64(), "{line} has no {kind}");
}

#[test]
fn pocl_tells_what_it_vectorised_and_why_not() {
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &["strided", "settles"]);
    let launches = profiles(&sandbox, &[]);
    let [strided, settles] = [0, 1].map(|index| &launches[index]["machine_code"]);
    assert_eq!([&strided["vectorised"], &settles["vectorised"]], [true, false]);
    assert!(number(&strided["vector_width"]) >= 4 && number(&strided["vector_bits"]) >= 128);
    assert_has(strided, "twice.h:2", "float");
    assert_has(strided, &at("store"), "memory");
    assert!(line(&settles["unvectorised_loops"], &at("loop"))["reason"].is_string());
}

#[test]
fn intels_runtime_gives_its_width_and_its_lines() {
    let sandbox = Sandbox::on_intel();
    capture(&sandbox, &["strided"]);
    let code = &profiles(&sandbox, &["--machine-code"])[0]["machine_code"];
    let verdict =
        format!("Kernel \"strided\" was successfully vectorized ({})", code["vector_width"]);
    assert!(code["vectorised"] == true && code["build_log"].as_str().unwrap().contains(&verdict));
    assert_has(code, "twice.h:2", "float");
    assert_eq!(
        code["instructions"],
        code["assemblies"][0]["instructions"].as_array().unwrap().len()
    );
}

#[test]
fn code_for_amd_needs_no_such_gpu() {
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &["tiles", "indexed"]);
    let launches = profiles(&sandbox, &["--as", "gfx1100"]);
    let [tiles, indexed] = [0, 1].map(|index| &launches[index]["machine_code"]);
    // 128 KiB hold six work-groups of 21 KiB. Each has two wavefronts, of 64.
    let keys =
        ["local_memory_bytes", "sub_group_size", "spill_bytes", "occupancy", "occupancy_limit"];
    assert_eq!(
        values(tiles, &keys),
        json!([260 + 516 + 20480, 32, 0, 12.0 / 64.0, "local memory"])
    );
    assert_has(tiles, &at("barrier"), "barrier");
    assert_has(tiles, &at("conflict"), "local_memory");
    assert!(number(&indexed["private_memory_bytes"]) >= 800);
    assert_has(indexed, &at("private"), "private_memory");
}

#[test]
fn code_for_intel_needs_no_such_gpu() {
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &["tiles"]);
    let tiles = &profiles(&sandbox, &["--as", "xe-hpg"])[0]["machine_code"];
    // 128 KiB hold four work-groups of 32 KiB, and a core has 128 threads.
    let threads = 4 * 64 / number(&tiles["sub_group_size"]);
    let keys = ["registers", "spill_bytes", "occupancy", "occupancy_limit"];
    assert_eq!(values(tiles, &keys), json!([128, 0, threads as f64 / 128.0, "local memory"]));
    assert_has(tiles, &at("barrier"), "barrier");
    assert_has(tiles, &at("conflict"), "local_memory");
}

#[test]
fn a_target_that_no_installed_compiler_knows_still_gets_its_counts() {
    let sandbox = Sandbox::on_pocl();
    capture(&sandbox, &["strided"]);
    let cases = [
        ("gfx1399", "does not know gfx1399"),
        ("xe3", "the installed ocloc does not know xe3"),
        ("sm_90", "code for sm_90 needs one of its GPUs"),
    ];
    for (gpu, reason) in cases {
        let launch = &profiles(&sandbox, &["--as", gpu])[0];
        assert_notes(launch, reason);
        assert!(launch["machine_code"].is_null());
        assert_eq!(line(&launch["lines"], &at("load"))["executions"], 4096);
    }
}

#[test]
fn on_amd_the_figures_are_those_of_the_drivers_binary() {
    let scratch = Sandbox::on_pocl();
    let source = "kernel void strided() { __asm volatile(\"\" ::: \"v99\"); }";
    let (source, binary) = (scratch.write("other.cl", source), text(scratch.path("other.o")));
    let flags = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib", "-O2", "-c"];
    scratch.command(&["clang-19", &source, "-o", &binary]).args(flags).ok();
    let sandbox = disguised("amd", &binary);
    capture(&sandbox, &["strided"]);
    let code = &profiles(&sandbox, &[])[0]["machine_code"];
    assert_eq!(values(code, &["registers", "occupancy_limit"]), json!([100, "registers"]));
    assert_notes(code, "the figures are the driver's");
    assert_has(code, &at("load"), "global_memory");
}

#[test]
fn nvidias_registers_and_sass_need_no_second_recording() {
    let sandbox = on_nvidia();
    capture(&sandbox, &["tiles"]);
    let code = &profiles(&sandbox, &["--as", "sm_90"])[0]["machine_code"];
    // 228 KiB hold ten work-groups of 21.9 KiB. Each has two warps, of 64.
    let keys =
        ["language", "instructions", "registers", "local_memory_bytes", "occupancy", "notes"];
    assert_eq!(values(code, &keys), json!(["SASS", 80, 24, 264 + 516 + 20480, 20.0 / 64.0, []]));
    assert_eq!(
        values(&code["mix"], &["global_memory", "local_memory", "barrier"]),
        json!([3, 6, 1])
    );

    let shown =
        sandbox.cltrace(&["profile", TRACE, "--as", "sm_90", "--machine-code"]).ok().stdout();
    let barrier =
        format!("  {}  barrier(CLK_LOCAL_MEM_FENCE); /* barrier */\n      ", at("barrier"));
    for part in [barrier.clone() + "BAR.SYNC", barrier + "bar.sync 0\n", "Used 24 registers".into()]
    {
        assert!(shown.contains(&part), "{part:?} is not in {shown}");
    }
    assert_notes(
        &profiles(&sandbox, &["--as", "sm_120"])[0],
        "the installed ptxas does not know sm_120",
    );
}

#[test]
fn nvidias_ptx_is_shown_where_the_toolkit_fails() {
    let sandbox = on_nvidia();
    let broken = sandbox.write("bin/ptxas", "#!/bin/sh\nexit 1\n");
    sandbox.command(&["chmod", "+x", &broken]).ok();
    let path = format!("{}:/usr/bin:/bin", text(sandbox.path("bin")));
    let sandbox = sandbox.with("PATH", &path);
    capture(&sandbox, &["indexed"]);
    let code = &profiles(&sandbox, &["--as", "sm_90"])[0]["machine_code"];
    assert_eq!(
        values(code, &["language", "registers", "private_memory_bytes"]),
        json!(["PTX", 28, 800])
    );
    assert_notes(code, "no SASS: ptxas failed");
    assert_has(code, &at("private"), "private_memory");
}
