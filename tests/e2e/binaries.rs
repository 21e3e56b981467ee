//! A program that is made from a binary has the source from which the run built that binary.

use crate::support::*;
use serde_json::{Value, json};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::on_pocl().with("CLTRACE_CAPTURE_ALL", "1");
    sandbox.write("number.h", "typedef float number;\n");
    sandbox
}

/// The build options and the type of the first parameter, for each launch.
fn launches(sandbox: &Sandbox) -> Value {
    let dump = sandbox.dump();
    let all = dump.of_type("command").into_iter().filter(|it| it["kernel"] == "scale");
    json!(all.map(|it| [&it["build_options"], &it["args"][0]["type"]]).collect::<Vec<_>>())
}

#[test]
fn a_binary_that_the_process_built_replays_on_another_driver() {
    let sandbox = sandbox();
    assert_eq!(sandbox.traced(&[&program("caches_binary"), "cache", "2"]).ok().stdout(), "8\n");
    std::fs::remove_file(sandbox.path("number.h")).unwrap();
    assert_eq!(launches(&sandbox), json!([["-I . -DFACTOR=2", "global float *"]]));
    let source = sandbox.cltrace(&["replay", TRACE, "--launch", "scale", "--print-source"]).ok();
    assert!(source.stdout().ends_with("*= FACTOR; }"));
    let oclgrind = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
    sandbox.cltrace(&["replay", "--all", TRACE]).env("OCL_ICD_VENDORS", oclgrind).ok();

    sandbox.cltrace(&["extract", TRACE, "-o", "out"]).ok();
    assert_eq!(sandbox.read("out/program2.build1.options"), b"-w");
    assert_eq!(sandbox.read("out/program2.1.bin"), sandbox.read("cache"));
}

#[test]
fn each_binary_leads_to_its_own_build_in_any_process() {
    let (sandbox, app) = (sandbox(), program("caches_binary"));
    let script = format!("{app} two 2; {app} three 3; {app} two; {app} three");
    assert_eq!(sandbox.traced(&["sh", "-c", &script]).ok().stdout(), "8\n12\n8\n12\n");
    let expected = [2, 3, 2, 3].map(|it| json!([format!("-I . -DFACTOR={it}"), "global float *"]));
    assert_eq!(launches(&sandbox), json!(expected));
}

#[test]
fn a_cache_that_hid_the_source_is_named() {
    let (sandbox, app) = (sandbox(), program("caches_binary"));
    sandbox.command(&[&app, "cache", "2"]).ok();
    std::fs::copy(&app, sandbox.path("hashcat")).unwrap();
    for (app, advice) in [
        (&app[..], "; if it keeps a cache of programs, empty that or switch it off (PYOPENCL_"),
        ("./hashcat", ", probably from hashcat's cache; before the run, delete its `kernels`"),
    ] {
        sandbox.traced(&[app, "cache"]).ok();
        assert_eq!(launches(&sandbox)[0][0], "-w");
        sandbox.cltrace(&["replay", "--all", TRACE]).ok();
        for flag in ["--print-source", "--step"] {
            let words = format!("the application made program#1 from a binary{advice}");
            sandbox.cltrace(&["replay", TRACE, "--launch", "scale", flag]).refuses(2, &words);
        }
    }
}

/// programs/caches_binary.c on PoCL.
#[test]
fn an_old_trace_with_a_binarys_hash_has_its_source() {
    let sandbox = Sandbox::on_mock();
    sandbox.write(TRACE, std::fs::read(repository("tests/traces/v1-binaries.cltrace")).unwrap());
    assert_eq!(launches(&sandbox), json!([["-I . -DFACTOR=2", "global float *"]]));
}
