//! `cltrace run` as a wrapper: what the application gets, and how the wrapper ends.

use crate::support::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// The arguments and the environment that programs/echoes.c printed.
pub fn echoed(outcome: &Outcome) -> (Vec<&[u8]>, Vec<&[u8]>) {
    let mut words = outcome.0.stdout.split(|&byte| byte == 0);
    (words.by_ref().take_while(|word| *word != b"--").collect(), words.collect())
}

/// More than a megabyte, in thousands of arguments of every awkward kind.
fn awkward_arguments() -> Vec<Vec<u8>> {
    let odd: [&[u8]; 7] =
        [b"", b"two\nlines", b"'\"\\", b"\xff\xfe", b" ", b"-o", "é\x1b[2J".as_bytes()];
    let long = (0..10).map(|index| vec![b'a' + index; 120_000]);
    odd.map(Vec::from)
        .into_iter()
        .chain(long)
        .chain((0..5000).map(|n| n.to_string().into()))
        .collect()
}

#[track_caller]
fn assert_intact(sandbox: &Sandbox, outcome: &Outcome, arguments: &[Vec<u8>]) {
    assert!(echoed(outcome).0 == arguments);
    let dump = sandbox.dump();
    let recorded = dump.assert_whole().of_type("process")[0]["argv_hex"].as_array().unwrap();
    assert!(
        recorded[1..]
            .iter()
            .map(|word| hex::decode(word.as_str().unwrap()).unwrap())
            .eq(arguments.to_vec())
    );
}

#[test]
fn a_megabyte_of_arguments_reaches_the_application_and_the_trace() {
    let (sandbox, app, arguments) = (Sandbox::on_mock(), program("echoes"), awkward_arguments());
    for launch in [Sandbox::traced, Sandbox::preloaded] {
        let outcome =
            launch(&sandbox, &[&app]).args(arguments.iter().map(|a| OsStr::from_bytes(a))).ok();
        assert_intact(&sandbox, &outcome, &arguments);
    }
    sandbox.write("args", arguments.join(&0));
    let outcome =
        sandbox.cltrace(&["run", "-o", TRACE, "--args-file", "args", "--null", "--", &app]).ok();
    assert_intact(&sandbox, &outcome, &arguments);
}

#[test]
fn a_long_working_directory_is_recorded_whole() {
    let sandbox = Sandbox::on_mock();
    let deep = vec!["d".repeat(200); 30].join("/");
    let script = "for part in $(echo $1 | tr / ' '); do mkdir $part; cd -P $part; done; $0 run -o $2 -- $3 1";
    sandbox
        .command(&[
            "bash",
            "-c",
            script,
            CLTRACE,
            &deep,
            &text(sandbox.path(TRACE)),
            &program("marks"),
        ])
        .ok();
    assert_eq!(sandbox.dump().of_type("process")[0]["cwd"], text(sandbox.path(&deep)));
}

#[test]
fn what_the_kernel_refuses_is_explained_and_overwrites_nothing() {
    let sandbox = Sandbox::on_mock();
    sandbox.write(TRACE, "old");
    let run = |arguments: String| {
        sandbox.write("args", arguments);
        sandbox.cltrace(&["run", "-o", TRACE, "--args-file", "args", "--", "true"])
    };
    run("x".repeat(200_000))
        .refuses(126, "E2BIG, argument list too long): argument 1 has 200000 bytes");
    run("xxxxxxx\n".repeat(1_000_000)).refuses(126, "ulimit -s");
    assert_eq!((sandbox.read(TRACE), sandbox.files().len()), (b"old".into(), 2));
}

#[test]
fn run_ends_as_the_application_did_and_leaves_it_stdio() {
    let sandbox = Sandbox::on_mock();
    let input = std::fs::File::open(sandbox.write("input", "hello")).unwrap();
    let outcome = sandbox.traced(&["sh", "-c", "cat; exit 7"]).stdin(input).outcome();
    assert_eq!((outcome.says("trace: t.cltrace").stdout(), outcome.status()), ("hello".into(), 7));
    assert_eq!(sandbox.dump().of_type("run")[0]["exit_status"], 7);
    assert_eq!(sandbox.traced(&["sh", "-c", "kill -ABRT $$"]).outcome().0.status.code(), Some(134));
}

#[test]
fn signals_to_run_reach_the_application() {
    for (name, signal) in [("TERM", libc::SIGTERM), ("HUP", libc::SIGHUP), ("USR1", libc::SIGUSR1)]
    {
        let sandbox = Sandbox::on_mock();
        let script = format!("trap 'exit 42' {name}; echo ready; while :; do sleep 0.05; done");
        let mut run = sandbox.traced(&["sh", "-c", &script]).start();
        // SAFETY: the child has not been reaped.
        unsafe { libc::kill(run.id() as i32, signal) };
        assert_eq!(run.wait().unwrap().code(), Some(42));
    }
}

#[test]
fn an_existing_preload_is_kept() {
    let (sandbox, (own, _)) = (Sandbox::on_mock(), loader("libown.so", "preloaded"));
    let outcome = sandbox.traced(&[&program("platform_name")]).env("LD_PRELOAD", &own).ok();
    assert_eq!(outcome.stdout(), "preloaded\n");
    assert_eq!(
        sandbox.dump().of_type("process")[0]["env"]["LD_PRELOAD"],
        format!("{own}:{}", library())
    );
}

#[test]
fn without_a_name_nothing_is_overwritten() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    sandbox.cltrace(&["run", &app, "1"]).ok().says("trace: marks.cltrace");
    sandbox.cltrace(&["run", &app, "2"]).ok().says("trace: marks.2.cltrace");
    sandbox.dump_with(&["marks.cltrace"]).assert_marks(1);
    for _ in 0..2 {
        sandbox.preloaded(&[&app, "3"]).env_remove("CLTRACE_OUTPUT").ok();
    }
    let files = sandbox.files();
    assert_eq!(files.len(), 4);
    sandbox.dump_with(&[&files[0]]).assert_marks(3);
}

#[test]
fn a_named_trace_starts_afresh_and_its_old_spool_goes() {
    let sandbox = Sandbox::on_mock();
    sandbox.preloaded(&[&program("ends_by"), "kill"]).outcome();
    sandbox.traced(&[&program("marks"), "2"]).ok();
    sandbox.dump().assert_whole().assert_marks(2);
    assert_eq!(sandbox.files(), [TRACE]);
}

#[test]
fn run_ends_as_the_application_did_when_its_summary_runs_out_of_memory() {
    let sandbox = Sandbox::on_mock();
    // The application lifts the limit for itself.
    let script = "ulimit -S -d 30000; exec $0 run -o $1 -- sh -c 'ulimit -S -d unlimited; exec $0 300000' $2";
    let outcome =
        sandbox.command(&["sh", "-c", script, CLTRACE, TRACE, &program("keeps_events")]).outcome();
    outcome
        .says("there is no closing summary: its process was killed by SIGABRT")
        .says("trace: t.cltrace");
    assert_eq!((outcome.status(), sandbox.files()), (7, vec![TRACE.into()]));
    assert_eq!(sandbox.summary()["losses"], serde_json::json!([]));
}

#[test]
fn run_ends_as_the_application_did_when_its_summary_is_interrupted() {
    let sandbox = Sandbox::on_mock();
    let mut command = sandbox.traced(&[&program("keeps_events"), "300000"]);
    let run = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    eventually(|| {
        let child = read(format!("/proc/{0}/task/{0}/children", run.id()));
        let has_job = std::fs::read_dir(format!("/proc/{}/fd", child.trim())).is_ok_and(|open| {
            open.flatten()
                .any(|it| std::fs::read_link(it.path()).is_ok_and(|it| it.ends_with(TRACE)))
        });
        has_job && read(format!("/proc/{}/cmdline", child.trim())).contains("after-run")
    });
    // SAFETY: the child has not been reaped.
    unsafe { libc::kill(run.id() as i32, libc::SIGTERM) };
    assert_eq!(Outcome(run.wait_with_output().unwrap()).says("killed by SIGTERM").status(), 7);
}

#[test]
fn run_and_doctor_name_the_layer_when_a_script_drops_the_preload() {
    let sandbox = Sandbox::on_mock();
    sandbox.write("wrapper", format!("#!/bin/sh\nunset LD_PRELOAD\nexec {} 3\n", program("marks")));
    sandbox.command(&["chmod", "+x", "wrapper"]).ok();
    sandbox.traced(&["./wrapper"]).ok().says("OPENCL_LAYERS=$(cltrace lib-path)");
    let advice = sandbox.cltrace(&["doctor", "--", "./wrapper"]).outcome().stdout();
    assert!(advice.contains("line 2 of") && advice.contains("OPENCL_LAYERS"), "{advice}");
    sandbox.traced(&["./wrapper"]).env("OPENCL_LAYERS", library()).ok();
    sandbox.dump().assert_whole().assert_marks(3);
}

#[test]
fn an_application_behind_the_dynamic_linker_is_the_one_that_is_named() {
    let (sandbox, app, linker) = (Sandbox::on_mock(), program("steps"), PROCESSOR.linker);
    sandbox
        .cltrace(&["run", "--", linker, "--library-path", "/usr/lib", &app, "1"])
        .ok()
        .says("trace: steps.cltrace");
    let dump = sandbox.dump_with(&["steps.cltrace"]);
    assert_eq!(dump.assert_whole().of_type("process")[0]["exe"], app);
    assert_eq!(
        dump.call("clEnqueueNDRangeKernel")["location"],
        marked("programs/steps.c", "launch")
    );

    std::fs::copy(linker, sandbox.path("ld.so")).unwrap();
    let outcome = sandbox.cltrace(&["run", "--", "./ld.so", "/bin/true"]).ok();
    outcome.says("trace: true.cltrace").says("the program made no call");
    let advice = sandbox.cltrace(&["doctor", "--", "./ld.so", &app]).ok().stdout();
    assert!(advice.contains("steps can be traced"), "{advice}");
}
