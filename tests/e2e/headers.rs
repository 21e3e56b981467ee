//! A trace has the files that the compiler could have read, and `extract` shows them.

use crate::support::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

const KERNEL: &str = "kernel void k(global int *out) { *out = VALUE; }";

/// The paths of the stored headers, within the sandbox.
fn extracted(sandbox: &Sandbox) -> Vec<String> {
    sandbox.cltrace(&["extract", TRACE, "-o", "out"]).ok();
    let list = String::from_utf8(sandbox.read("out/program2.build1.headers")).unwrap();
    let root = text(sandbox.path(""));
    list.lines().map(|line| line.split_once('\t').unwrap().1.replace(&root, "")).collect()
}

#[test]
fn files_that_the_compiler_cannot_read_are_not_stored() {
    let sandbox = Sandbox::on_pocl().with("POCL_EXTRA_BUILD_FLAGS", "-DADDED");
    for name in ["config", "host.h", "added.h"] {
        sandbox.write(name, format!("// in {name}\n"));
    }
    sandbox.write("include/real.h", "#define VALUE 1\n");
    std::fs::write(sandbox.path("").join(OsStr::from_bytes(b"z\xE9.h")), "").unwrap();
    let directives = b"#define MODE config\n#define STRING(x) #x\n#define PATH(x) STRING(x)\n\
        #include PATH(FOLDER/real.h)\n#ifndef __OPENCL_VERSION__\n#include \"host.h\"\n#endif\n\
        #ifdef ADDED\n#include \"added.h\"\n#endif\n#include \"z\xE9.h\"\n";
    sandbox.write("k.cl", [&directives[..], KERNEL.as_bytes()].concat());
    sandbox.traced(&[&program("builds_file"), "k.cl", "-DFOLDER=include"]).ok();
    assert_eq!(extracted(&sandbox), ["added.h", "include/real.h", "z\\xe9.h"]);
    assert_eq!(sandbox.read("out/program2.build1.header2.h"), b"#define VALUE 1\n");
}

#[test]
fn a_header_with_many_names_is_read_once_and_replays() {
    let sandbox = Sandbox::on_pocl().with("CLTRACE_DEVICE_TIMING", "off");
    let header = "#pragma once\n#include \"p/b.h\"\n#include \"q/b.h\"\nenum { VALUE };\n";
    sandbox.write("in/b.h", header);
    for link in ["in/p", "in/q"] {
        std::os::unix::fs::symlink(".", sandbox.path(link)).unwrap();
    }
    sandbox.write("k.cl", format!("#include \"in/b.h\"\n{KERNEL}"));
    sandbox.traced(&[&program("builds_file"), "k.cl", ""]).env("CLTRACE_CAPTURE", "k").ok();
    assert_eq!(extracted(&sandbox), ["in/b.h", "in/p/b.h", "in/q/b.h"]);
    std::fs::remove_dir_all(sandbox.path("in")).unwrap();
    let replayed = sandbox.cltrace(&["replay", TRACE]).outcome();
    assert!(replayed.stdout().contains("equal"), "{}", replayed.stderr());
}
