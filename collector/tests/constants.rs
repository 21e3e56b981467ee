//! The constants agree with the system's OpenCL headers.

use cltrace_collector::api::Status;
use cltrace_collector::api::constants::{CHOICES, ENUMS, FLAGS, KEYS};
use std::io::Write;
use std::process::{Command, Stdio};

#[test]
fn the_tables_are_sorted() {
    assert!(ENUMS.is_sorted_by(|a, b| a.0 < b.0));
    assert!(KEYS.is_sorted_by(|a, b| a.0 < b.0));
}

#[test]
fn every_name_has_the_value_that_the_system_headers_give_it() {
    let families = FLAGS.iter().chain(CHOICES).flat_map(|family| family.1);
    let statuses: Vec<_> =
        Status::NAMED.iter().map(|it| (i64::from(it.code()), it.name())).collect();
    let all = (statuses.iter().map(|(code, name)| (*code, &**name)))
        .chain(ENUMS.iter().map(|entry| (entry.0.into(), entry.1)))
        .chain(KEYS.iter().map(|entry| (entry.0.into(), entry.1)))
        .chain(families.copied());
    let mut source = String::from("#include <CL/opencl.h>\n#include <CL/cl_egl.h>\nenum {\n");
    let mut checks = String::new();
    for (value, name) in all {
        source += &format!("#ifdef {name}\nhas_{name},\n#endif\n");
        checks +=
            &format!("#ifdef {name}\n_Static_assert({name} == {value}, \"{name}\");\n#endif\n");
    }
    source += &format!("known }};\n_Static_assert(known > 600, \"too few\");\n{checks}");
    let mut compiler = Command::new("cc")
        .args(["-w", "-DCL_TARGET_OPENCL_VERSION=300", "-fsyntax-only", "-xc", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
}
