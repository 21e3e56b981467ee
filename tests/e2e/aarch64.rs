//! What is particular to aarch64, and what passes between it and this machine's processor.

use crate::support::*;

/// The output of a reader, which is the same on both processors.
#[track_caller]
fn read_on_both(sandbox: &Sandbox, reader: &[&str]) -> String {
    assert_ne!(PROCESSOR.cltrace, CLTRACE, "tests/aarch64.sh sets the emulator up");
    let read = |cltrace| sandbox.command(&[&[cltrace], reader, &[TRACE]].concat()).outcome();
    let (here, there) = (read(CLTRACE), read(&PROCESSOR.cltrace));
    assert!(here.status() < 2, "{}", here.stderr());
    assert_eq!((here.status(), here.stdout()), (there.status(), there.stdout()));
    here.stdout()
}

#[test]
#[ignore = "tests/aarch64.sh runs it"]
fn a_trace_from_either_processor_reads_on_both_with_its_source_lines() {
    let sandbox = Sandbox::on_mock();
    // It links to a driver of its own, because the sandbox's is for aarch64.
    let sources = [&MOCK_SOURCES[..], &["mock/direct.c"]].concat();
    let sources = sources.iter().map(|it| repository("tests").join(it));
    sandbox
        .command(&["cc", "-shared", "-fPIC", "-fvisibility=hidden", "-o", "driver.so"])
        .args(sources)
        .ok();
    let source = text(repository("tests/programs/launches.c"));
    sandbox.command(&["cc", "-g", "-w", &source, "./driver.so", "-o", "native"]).ok();
    for (cltrace, app) in [(CLTRACE, "./native"), (&PROCESSOR.cltrace, &program("launches"))] {
        sandbox.command(&[cltrace, "run", "-o", TRACE, "--", app, "40", "1", "0"]).ok();
        assert_eq!(
            read_on_both(&sandbox, &["dump", "--json", "--function", "clFinish"])
                .matches("launches.c:15")
                .count(),
            40
        );
        for reader in ["summary", "check", "explain"] {
            read_on_both(&sandbox, &[reader, "--json"]);
        }
    }
    for fixture in glob::glob(&text(repository("tests/traces/*.cltrace"))).unwrap() {
        sandbox.write(TRACE, std::fs::read(fixture.unwrap()).unwrap());
        read_on_both(&sandbox, &["summary", "--json"]);
    }
}

#[test]
#[ignore = "tests/aarch64.sh runs it"]
fn a_program_for_the_other_processor_is_named_as_such() {
    let argv = [CLTRACE, "run", "-o", TRACE, "--", &program("marks"), "1"];
    Sandbox::on_mock().command(&argv).ok().says("the program is for another processor");
}

#[test]
#[ignore = "tests/aarch64.sh runs it"]
fn a_tagged_pointer_is_followed_if_its_page_is_there() {
    let printed = Sandbox::on_mock().compare(&[&program("tagged_pointers")], |dump| {
        let calls = dump.assert_whole().calls("clSetKernelArg");
        assert_eq!(calls[0]["args"]["arg_value"], "07000000");
        assert_eq!(calls[1]["status"], "CL_INVALID_KERNEL");
    });
    assert_eq!(printed, "-48\n");
}

#[test]
#[ignore = "tests/aarch64.sh runs it"]
fn a_loader_whose_symbols_are_patched_keeps_its_check_of_branch_targets() {
    let source = ["programs/skips_landing_pad.c"];
    let loader = compile("libOpenCL.so.1", &source, &["-DLOADER", "-shared", "-fPIC", "-nostdlib"]);
    let (sandbox, app) = (Sandbox::on_mock(), compile("app", &source, &[&loader]));
    assert_eq!(sandbox.command(&[&app]).outcome().status(), 128 + libc::SIGILL);
    assert_eq!(sandbox.preloaded(&[&app]).outcome().status(), 128 + libc::SIGILL);
    assert_eq!(sandbox.dump().functions(), ["clGetPlatformIDs"]);
}

#[test]
#[ignore = "tests/aarch64.sh runs it"]
fn a_board_gets_the_build_for_its_processor() {
    let here = Sandbox::on_mock();
    here.write("bin/uname", "#!/bin/sh\ntest $1 = -s && echo Linux || echo aarch64\n");
    here.command(&["chmod", "+x", "bin/uname"]).ok();
    // No sshd starts in this namespace. The tests in remote.rs have a real one.
    let ssh = format!("sh {}", here.write("ssh", "PATH=$PWD/bin:$PATH exec sh -c \"$2\""));
    let unpacked = format!("cltrace/cltrace-{}-aarch64-linux/bin", env!("CARGO_PKG_VERSION"));
    here.command(&["install", "-D", "-t", &unpacked, &PROCESSOR.cltrace]).ok();
    let remote = [CLTRACE, "run", "--remote", "board", "--ssh", &ssh, "-o", TRACE];
    let mut run = here.command(&[&remote[..], &["--", &program("marks"), "3"]].concat());
    run.envs(["XDG_DATA_HOME", "XDG_CACHE_HOME"].map(|it| (it, here.path(""))))
        .ok()
        .says("copying cltrace");
    here.dump().assert_whole().assert_marks(3);
}

#[test]
#[ignore = "tests/aarch64.sh runs it"]
fn sanitize_finds_an_overrun() {
    let argv =
        [&PROCESSOR.cltrace, "sanitize", "-o", TRACE, "--", &program("sanitized"), "steps", "1"];
    let outcome = Sandbox::on_pocl().with_time_limit(0).command(&argv).outcome();
    assert_eq!(outcome.says("writes to[64], of 64").says("checked 5 launches").status(), 1);
}
