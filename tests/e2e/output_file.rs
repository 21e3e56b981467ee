//! The file that a command writes: what was there is not lost, and nothing else is left behind.

use crate::support::*;
use std::io::Write;
use std::process::{Child, Command, Stdio};

/// `steps`, which has made its first calls and goes on when its input ends.
fn waiting(mut command: Command) -> Child {
    command.stdin(Stdio::piped()).start()
}

fn finish(mut child: Child) -> Outcome {
    child.stdin.take().unwrap().write_all(b"2\n").unwrap();
    Outcome(child.wait_with_output().unwrap())
}

#[test]
fn a_file_that_is_no_trace_is_kept_and_so_is_the_one_kept_before() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    sandbox.write(TRACE, "first");
    sandbox.traced(&[&app, "1"]).ok().says("it is kept as \"t.cltrace.old\"");
    sandbox.write(TRACE, "second");
    let debug = ["debug", "--commands", "/dev/null", "-o", TRACE, "--", &app, "2"];
    sandbox.cltrace(&debug).ok().says("it is kept as \"t.cltrace.old.2\"");
    assert_eq!(
        [sandbox.read("t.cltrace.old"), sandbox.read("t.cltrace.old.2")],
        [&b"first"[..], b"second"]
    );
    sandbox.dump().assert_whole().assert_marks(2);

    sandbox.traced(&[&app, "3"]).ok();
    sandbox.write(TRACE, "");
    assert!(!sandbox.traced(&[&app, "4"]).ok().stderr().contains("kept"));
    assert_eq!(sandbox.files(), [TRACE, "t.cltrace.old", "t.cltrace.old.2"]);
}

#[test]
fn a_rank_and_a_remote_run_keep_such_a_file_too() {
    let (sandbox, server) = (Sandbox::on_mock(), Server::start());
    sandbox.write("t.rank3.cltrace", "rank");
    sandbox.traced(&["true"]).env("PMI_RANK", "3").ok().says("t.rank3.cltrace.old");
    sandbox.write(TRACE, "remote");
    let remote = ["run", "--remote", "server", "--ssh", &server.ssh, "-o", TRACE, "--"];
    sandbox.cltrace(&remote).args(["cat", TRACE]).refuses(2, "command line");
    sandbox.cltrace(&remote).arg("true").ok().says("t.cltrace.old");
    assert_eq!(
        [sandbox.read("t.rank3.cltrace.old"), sandbox.read("t.cltrace.old")],
        [&b"rank"[..], b"remote"]
    );
}

#[test]
fn a_file_that_the_application_uses_is_refused() {
    let sandbox = Sandbox::on_mock();
    let full = sandbox.write("job.sh", "echo ran");
    std::os::unix::fs::symlink("job.sh", sandbox.path("link")).unwrap();
    let run = |output: &str, argument: &str| {
        sandbox.cltrace(&["run", "-o", output, "--", "echo", argument])
    };
    for argument in
        ["job.sh", "./job.sh", &full, "link", "--script=job.sh", "@job.sh", "sh job.sh; true"]
    {
        run("job.sh", argument).refuses(2, "it is on the application's command line");
    }
    run("result.png", "./result.png").refuses(2, "command line");
    let input = std::fs::File::open(&full).unwrap();
    run("job.sh", "x").stdin(input).refuses(2, "standard input");
    assert_eq!((sandbox.read("job.sh"), sandbox.files().len()), (b"echo ran".into(), 2));
    run("5", "5").ok();
}

#[test]
fn the_library_alone_leaves_the_applications_files_alone() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    let into = |output: &str| {
        let mut command = sandbox.preloaded(&[&app, "1", "result.txt"]);
        command.env("CLTRACE_OUTPUT", output);
        command
    };
    sandbox.write("notes", "mine");
    into("notes").ok().says("not a cltrace trace; the program runs on untraced");
    into("result.txt").ok().says("it is on the application's command line");
    into("log")
        .stdout(std::fs::File::create(sandbox.path("log")).unwrap())
        .ok()
        .says("standard input, output");
    assert_eq!([sandbox.read("notes"), sandbox.read("log")], [&b"mine"[..], b"done\n"]);
    assert_eq!(sandbox.files(), ["log", "notes"]);
}

#[test]
fn a_trace_that_is_being_recorded_is_not_taken_away() {
    let app = program("steps");
    for launch in [Sandbox::traced, Sandbox::preloaded] {
        let sandbox = Sandbox::on_mock();
        let first = waiting(launch(&sandbox, &[&app, "1"]));
        sandbox.traced(&[&app, "7"]).refuses(2, "another run is still recording into it");
        assert_eq!(finish(first).status(), 0);
        assert_eq!(sandbox.dump().assert_whole().steps(), [0, 1, 2]);
        sandbox.traced(&[&app, "1"]).ok();
    }
    // Also under the default name, and before the application's first call.
    let sandbox = Sandbox::on_mock();
    let first = waiting(sandbox.cltrace(&["run", "sh", "-c", "echo; cat"]));
    sandbox.cltrace(&["run", "-o", "sh.cltrace", "true"]).refuses(2, "still recording");
    finish(first).says("trace: sh.cltrace");
}

#[test]
fn a_trace_that_is_deleted_in_mid_run_is_missed() {
    for launch in [Sandbox::traced, Sandbox::preloaded] {
        let sandbox = Sandbox::on_mock();
        let app = waiting(launch(&sandbox, &[&program("steps"), "1"]));
        std::fs::remove_file(sandbox.path(TRACE)).unwrap();
        let outcome = finish(app);
        outcome.says("was deleted while it was being recorded");
        assert!(!outcome.stderr().contains("No such file"), "{}", outcome.stderr());
        assert_eq!(
            (outcome.status(), outcome.stdout(), sandbox.files().len()),
            (0, "3\n".into(), 0)
        );
    }
}

#[test]
fn run_follows_its_trace_through_what_a_script_does_to_it() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    let run = |script: &str| sandbox.traced(&["sh", "-c", script, &app]).ok();
    run("$0 1; rm t.cltrace; $0 2").says("was deleted");
    sandbox.dump().assert_marks(2).loss("was deleted");
    run("$0 3; mv t.cltrace moved").says("was renamed");
    assert_eq!(
        sandbox.dump_with(&["moved"]).assert_whole().assert_marks(3).of_type("run").len(),
        1
    );
    run("echo mine > t.cltrace").says("was overwritten");
    assert_eq!(sandbox.read(TRACE), b"mine\n");
}

#[test]
fn a_killed_export_leaves_nothing_behind() {
    let sandbox = Sandbox::on_mock();
    sandbox.preloaded(&[&program("marks"), "1000000"]).ok();
    for (command, output) in
        [("convert", "out.json"), ("convert", "out.sqlite"), ("report", "out.html")]
    {
        sandbox.write(output, "old");
        let mut export = sandbox.cltrace(&[command, TRACE, "-o", output]).spawn().unwrap();
        let nameless = || {
            let open = std::fs::read_dir(format!("/proc/{}/fd", export.id())).unwrap().flatten();
            let targets = open.flat_map(|entry| std::fs::read_link(entry.path()));
            targets.filter(|target| text(target).ends_with(" (deleted)")).count()
        };
        // SQLite has a second file, and a descriptor of its own for that.
        eventually(|| nameless() >= if output == "out.sqlite" { 3 } else { 1 });
        export.kill().and_then(|()| export.wait()).unwrap();
        assert_eq!(
            (sandbox.read(output), sandbox.files()),
            (b"old".into(), vec![output.into(), TRACE.into()])
        );
        std::fs::remove_file(sandbox.path(output)).unwrap();
    }
}
