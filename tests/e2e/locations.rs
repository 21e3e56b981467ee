//! Calls are traced back to their lines, and never to wrong ones.

use crate::support::*;
use serde_json::{Value, json};

const SOURCE: &str = "rules/failed_call.c";

/// A sandbox with `app`, and a trace in which one call of it fails.
fn failing(flags: &[&str], prepare: &str) -> Sandbox {
    let sandbox = Sandbox::on_pocl();
    std::fs::copy(compile("app", &[SOURCE], &[flags, &["-lOpenCL"]].concat()), sandbox.path("app"))
        .unwrap();
    shell(&sandbox, prepare);
    sandbox.traced(&["./app", "empty"]).ok();
    sandbox
}

fn shell(sandbox: &Sandbox, script: &str) {
    sandbox.command(&["sh", "-ec", script]).ok();
}

fn found(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.findings_with(&[flags, &[TRACE]].concat()).remove(0)
}

fn line() -> String {
    marked(SOURCE, "fault: empty")
}

#[test]
fn every_kind_of_debug_information_serves() {
    for flags in [&["-O0", "-no-pie"][..], &["-gdwarf-4", "-gz"], &["-Wl,--build-id=none"]] {
        let finding = found(&failing(flags, "true"), &[]);
        assert_eq!(
            json!([finding["location"], finding["caller"]]),
            json!([line(), "main"]),
            "{flags:?}"
        );
    }
}

#[test]
fn separate_debug_files_are_found_by_link_and_by_build_id() {
    let split = "objcopy --only-keep-debug app app.dbg; objcopy --strip-all --add-gnu-debuglink=app.dbg app";
    let sandbox = failing(&[], split);
    assert_eq!(found(&sandbox, &[])["location"], line());
    shell(&sandbox, "mkdir .debug; mv app.dbg .debug");
    assert_eq!(found(&sandbox, &[])["location"], line());

    let dump = sandbox.dump();
    let modules = dump.of_type("process")[0]["modules"].as_array().unwrap();
    let app = modules.iter().find(|module| module["path"] == text(sandbox.path("app"))).unwrap();
    let (first, rest) = app["build_id"].as_str().unwrap().split_at(2);
    sandbox.write(&format!("store/.build-id/{first}/{rest}.debug"), sandbox.read(".debug/app.dbg"));
    shell(&sandbox, "rm -r app .debug");
    assert_eq!(found(&sandbox, &[])["location"], Value::Null);
    assert_eq!(found(&sandbox, &["--debug-dir", "store"])["location"], line());
    sandbox
        .cltrace(&["check", "--debug-dir", "nowhere", TRACE])
        .refuses(2, "\"nowhere\" is not a directory");
}

#[test]
fn without_debug_information_there_is_a_module_and_an_offset() {
    let sandbox = failing(&[], "cp app whole; strip -g app");
    let finding = found(&sandbox, &[]);
    assert_eq!(json!([finding["location"], finding["caller"]]), json!([null, "main"]));
    let place = finding["module_offset"].as_str().unwrap();
    let offset = u64::from_str_radix(place.strip_prefix("app+0x").unwrap(), 16).unwrap();
    let by_binutils =
        sandbox.command(&["addr2line", "-e", "whole", &format!("{:x}", offset - 1)]).ok();
    assert!(by_binutils.stdout().starts_with(&line()), "{}", by_binutils.stdout());
    let shown = sandbox.cltrace(&["check", TRACE]).outcome().stdout();
    assert!(
        shown.contains(&format!("--> {place} in main")) && shown.contains("build it with -g"),
        "{shown}"
    );
}

#[test]
fn another_build_is_never_used() {
    for id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let sandbox = failing(&[id], "mkdir kept; cp app kept");
        sandbox.write(
            "app",
            std::fs::read(compile("app", &[SOURCE], &[id, "-O1", "-lOpenCL"])).unwrap(),
        );
        let finding = found(&sandbox, &[]);
        assert_eq!(json!([finding["location"], finding["caller"]]), json!([null, null]));
        assert!(
            sandbox.cltrace(&["check", TRACE]).outcome().stdout().contains("is now another build")
        );
        // Without a build id nothing vouches for the copy.
        let expected = if id.ends_with("none") { Value::Null } else { line().into() };
        assert_eq!(found(&sandbox, &["--debug-dir", "kept"])["location"], expected);
    }
}

#[test]
fn wrappers_are_stepped_out_of() {
    let sandbox = Sandbox::on_pocl();
    let [read, caller] = ["the read", "the caller"].map(|it| marked("programs/wrapped.cpp", it));
    sandbox.traced(&[&compile("inlined", &["programs/wrapped.cpp"], &["-lOpenCL"])]).ok();
    let finding = found(&sandbox, &[]);
    assert_eq!(json!([finding["location"], finding["stack"]]), json!([read, null]));

    let plain = compile("plain", &["programs/wrapped.cpp"], &["-O0", "-lOpenCL"]);
    sandbox.traced(&[&plain]).ok();
    assert!(sandbox.cltrace(&["check", TRACE]).outcome().stdout().contains("record with --stacks"));
    sandbox.cltrace(&["run", "--stacks", "-o", TRACE, &plain]).ok();
    let finding = found(&sandbox, &[]);
    assert_eq!(finding["location"], read);
    assert!(
        finding["message"].as_str().unwrap().ends_with("created at wrapped.cpp:14"),
        "{finding:#}"
    );
    let stack = finding["stack"].as_array().unwrap();
    assert!(
        stack[0]["function"].as_str().unwrap().starts_with("cl::CommandQueue::enqueueReadBuffer(")
    );
    assert_eq!(format!("{}:{}", stack[2]["file"].as_str().unwrap(), stack[2]["line"]), caller);
}

#[test]
fn stacks_and_hashes_change_nothing() {
    let sandbox =
        Sandbox::on_pocl().with("CLTRACE_STACKS", "on").with("CLTRACE_HASH_TRANSFERS", "on");
    for name in ["builds", "callbacks", "invalid_arguments"] {
        sandbox.compare(&[&program(name)], |dump| {
            let calls = dump.assert_whole().of_type("call");
            assert!(calls.iter().all(|call| call["stack"].is_array()), "{name}");
        });
    }
}

#[test]
fn dump_and_the_exports_show_locations() {
    let sandbox = failing(&[], "true");
    assert_eq!(sandbox.dump_with(&["--failed", TRACE]).call("clCreateBuffer")["location"], line());
    let listing = sandbox.cltrace(&["dump", "--failed", "--locations", TRACE]).ok().stdout();
    assert!(listing.contains(&format!(" at {} in main\n", line())), "{listing}");
    for out in ["t.csv", "t.json", "t.pftrace", "t.sqlite"] {
        sandbox.cltrace(&["convert", TRACE, "-o", out]).ok();
        assert!(memchr::memmem::find(&sandbox.read(out), line().as_bytes()).is_some(), "{out}");
    }
    // The columns of earlier releases keep their positions.
    let csv = String::from_utf8(sandbox.read("t.csv")).unwrap();
    assert!(
        csv.lines()
            .next()
            .unwrap()
            .ends_with(",occupancy_limit,calls,location,caller,module_offset,stack,rank,range,scalar_registers,sub_group_size,readable_name,estimated_ns")
    );
}
