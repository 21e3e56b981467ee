//! `--remote`, through a real sshd.

use crate::support::*;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

fn run(here: &Sandbox, server: &Server, args: &[&str]) -> Command {
    here.cltrace(
        &[&["run", "--remote", "server", "--ssh", &server.ssh, "-o", TRACE], args].concat(),
    )
}

fn traces_left(server: &Server) -> Vec<String> {
    let entries = server.home.path(".cache/cltrace/traces").read_dir().unwrap();
    entries.map(|entry| text(entry.unwrap().path())).collect()
}

#[test]
fn the_trace_comes_back_with_the_lines_of_a_program_that_only_the_server_has() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    std::fs::copy(program("steps"), server.home.path("steps")).unwrap();
    let home = text(server.home.path(""));
    let steps = || {
        let mut command = run(&here, &server, &["--remote-dir", &home, "--", "./steps", "2"]);
        command.stdin(std::fs::File::open(here.write("input", "3\n4\n")).unwrap()).ok()
    };
    assert_eq!(steps().says("copying cltrace").stdout(), "2\n5\n9\n");
    assert!(!steps().stderr().contains("copying"));
    std::fs::remove_file(server.home.path("steps")).unwrap();

    let dump = here.dump();
    assert_eq!(dump.assert_whole().steps(), Vec::from_iter(0..9));
    let launch = dump.calls("clEnqueueNDRangeKernel")[0];
    assert_eq!(launch["location"], marked("programs/steps.c", "launch"));
    assert_eq!(traces_left(&server), [""; 0]);

    let info = here.cltrace(&["info", "--json", "--remote", "server", "--ssh", &server.ssh]).ok();
    assert!(info.stdout().contains("Portable Computing Language"));
}

#[test]
fn arguments_and_variables_travel_as_data() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    let canary = text(here.path("canary"));
    let hostile = format!("'; touch {canary}; \"$(touch {canary})`touch {canary}`\n*\\");
    let mut args = vec![hostile.into_bytes(), Vec::new(), vec![0xff, b'-']];
    args.extend(std::iter::repeat_n(vec![b'x'; 100_000], 10));
    let listed: Vec<u8> = args.iter().flat_map(|arg| [&arg[..], b"\0"].concat()).collect();
    here.write("args", &listed);
    here.write("env", "ODD='$HOME; `id`'\n");
    let flags = ["--args-file", "args", "--null", "--env-file", "env", "--", &program("echoes")];
    let outcome = run(&here, &server, &flags).ok();
    assert!(outcome.0.stdout.starts_with(&[&listed[..], b"--\0"].concat()));
    assert!(outcome.stdout().contains("\0ODD=$HOME; `id`\0"));
    assert!(!here.path("canary").exists());
}

#[test]
fn stderr_the_status_and_ctrl_c_are_passed_on() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    let outcome = run(&here, &server, &["--", "sh", "-c", "echo oh >&2; exit 7"]).outcome();
    assert_eq!((outcome.says("oh\n").status(), outcome.stdout()), (7, String::new()));

    let mut terminal =
        Terminal::start(run(&here, &server, &["--", &program("steps"), "5"]), 40, 200);
    terminal.wait_until(|screen| screen.trim() == "5").press("\x03");
    terminal.wait_until(|screen| screen.contains("SIGINT") && screen.contains(TRACE));
    assert_eq!(terminal.child.wait().unwrap().code(), Some(130));
    assert_eq!(here.dump().steps(), Vec::from_iter(0..5));

    let before = here.read(TRACE);
    assert_eq!(run(&here, &server, &["--", "./absent"]).outcome().says("absent").status(), 127);
    run(&here, &server, &["--remote-dir", "/absent", "--", "true"])
        .refuses(2, "cannot enter \"/absent\"");
    assert_eq!(here.read(TRACE), before);
}

#[test]
fn after_a_dropped_connection_the_trace_stays_on_the_server() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    let mut command = run(&here, &server, &["--", &program("steps"), "3"]);
    let mut child = command.stdin(Stdio::piped()).start();
    let _held_open = child.stdin.take().unwrap();
    let pid = String::from_utf8(server.home.read("ssh.pid")).unwrap();
    here.command(&["sh", "-c", &format!("kill -KILL {pid}")]).ok();
    let outcome = Outcome(child.wait_with_output().unwrap());

    let left = traces_left(&server).into_iter().find(|it| it.ends_with(".cltrace")).unwrap();
    assert_eq!(outcome.says("has dropped").says(&format!("scp 'server:{left}*' .")).status(), 2);
    eventually(|| !here.dump_with(&[&left]).of_type("run").is_empty());
    assert_eq!(here.dump_with(&[&left]).assert_whole().steps(), Vec::from_iter(0..3));
    assert_eq!(here.files(), [""; 0]);
}

#[test]
fn an_incompatible_server_is_refused_by_name() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    server.install("getconf", "echo glibc 2.12");
    run(&here, &server, &["--", "true"]).refuses(2, "server has glibc 2.12");
    server.install("getconf", "exit 1");
    run(&here, &server, &["--", "true"]).refuses(2, "does not have glibc");
    server.install("getconf", "echo glibc 2.36");
    let other = if cfg!(target_arch = "aarch64") { "x86_64" } else { "aarch64" };
    let package = format!("get cltrace-{}-{other}-linux.tar.gz", env!("CARGO_PKG_VERSION"));
    for (processor, words) in [(other, package.as_str()), ("armv7l", "the processor armv7l")] {
        server.install("uname", &format!("test $1 = -s && echo Linux || echo {processor}"));
        run(&here, &server, &["--", "true"]).refuses(2, words);
    }
    assert_eq!(here.files(), [""; 0]);
}

#[test]
fn a_child_that_outlives_the_application_runs_on_and_keeps_its_trace() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    let gate = text(here.path("gate"));
    let script = format!(
        "(for i in $(seq 600); do test -e {gate} && break; sleep 0.1; done; {} 4) &",
        program("steps")
    );
    run(&here, &server, &["--", "sh", "-c", &script]).ok().says("left processes running");
    here.write("gate", "");
    let left = traces_left(&server).into_iter().find(|it| it.ends_with(".cltrace")).unwrap();
    eventually(|| std::fs::read(format!("{left}.stdout")).unwrap() == b"4\n");
    assert_eq!(here.dump_with(&[&left]).steps(), [0, 1, 2, 3]);
}

fn profile(here: &Sandbox, server: &Server, args: &[&str]) -> Command {
    here.cltrace(&[&["profile", "--remote", "server", "--ssh", &server.ssh], args].concat())
}

#[test]
fn a_profile_is_made_on_the_server_and_its_trace_and_page_come_back() {
    // This machine has no driver.
    let (here, server) = (Sandbox::on_pocl().with("OCL_ICD_VENDORS", "/absent"), Server::start());
    here.write("out/t.html", "an old page");
    let application = program("launches_by_comments");
    let flags = ["--as", "sm_90", "--json", "-o", "out/t.html", "--", &application, "-", "streams"];
    let kernels = std::fs::File::open(repository("tests/programs/counted_kernels.cl")).unwrap();
    let outcome = profile(&here, &server, &flags).stdin(kernels).ok();
    outcome.says("to capture launch 1 of `streams`").says("trace: out/t.cltrace (");
    assert!(!outcome.says("page: out/t.html").stderr().contains(".cache"), "{}", outcome.stderr());
    let profiled: Value = serde_json::from_str(&outcome.stdout()).unwrap();
    let launch = &profiled["launches"][0];
    assert_eq!([&launch["bytes_read"], &launch["bytes_written"]], [8 << 20, 4 << 20]);
    assert_eq!(page_data(&here.read("out/t.html"))[0]["title"], "cltrace profile out/t.cltrace");
    assert_eq!(traces_left(&server), [""; 0]);

    // The trace goes the other way, and stays as it is.
    let before = here.read("out/t.cltrace");
    let again = profile(&here, &server, &["out/t.cltrace", "--as", "sm_90", "--json"]).ok();
    let again: Value = serde_json::from_str(&again.stdout()).unwrap();
    assert_eq!(again["launches"][0]["lines"], launch["lines"]);
    profile(&here, &server, &["out/t.cltrace", "--launch", "streams:9"])
        .refuses(2, "\"out/t.cltrace\" has no");
    profile(&here, &server, &["out/t.html"]).refuses(2, "cannot read \"out/t.html\"");
    let absent = profile(&here, &server, &["-o", "out/t.cltrace", "--", "./absent"]).outcome();
    assert_eq!(absent.says("absent").status(), 127);
    assert_eq!(here.read("out/t.cltrace"), before);
    profile(&here, &server, &["out/t.cltrace", "-o", "absent/t.html"]).refuses(2, "cannot write");
    here.write("cut.cltrace", &before[..before.len() - 20]);
    let cut = profile(&here, &server, &["cut.cltrace", "--as", "sm_90"]).outcome();
    assert!(!cut.says("warning: \"cut.cltrace\"").stderr().contains(".cache"), "{}", cut.stderr());
    assert_eq!(traces_left(&server), [""; 0]);
}

#[test]
fn an_application_that_is_profiled_on_a_server_gets_a_signal_once() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    // Real-time signals are queued, so a second copy could not merge with the first.
    let counts = "import signal\n\
        wanted = {signal.SIGRTMIN, signal.SIGRTMIN + 1}\n\
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)\n\
        print('ready', flush=True)\n\
        signal.sigwait({signal.SIGRTMIN})\n\
        print('got one', flush=True)\n\
        print('then', signal.sigwait(wanted) - signal.SIGRTMIN)";
    let mut child = profile(&here, &server, &["--", "/usr/bin/python3", "-c", counts]).start();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    for (signal, line) in [("RTMIN", "got one"), ("RTMIN+1", "then 1")] {
        here.command(&["kill", "-s", signal, &child.id().to_string()]).ok();
        assert_eq!(lines.next().unwrap(), line);
    }
    assert_eq!(Outcome(child.wait_with_output().unwrap()).says("no OpenCL call").status(), 2);
}

#[test]
fn a_second_first_connection_leaves_the_binary_of_the_first_in_place() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    // Another connection installs its copy while this one's arrives.
    let other =
        "for d in ~/.cache/cltrace/*-*; do cp \"$2\" $d/cltrace; ls -i $d/cltrace > ~/inode; done";
    server.install("chmod", &format!("/bin/chmod \"$@\"; {other}"));
    let files = run(&here, &server, &["--", "sh", "-c", "ls -i ~/.cache/cltrace/*-*/[0-9c]*"])
        .ok()
        .stdout();
    assert_eq!(files.as_bytes(), server.home.read("inode"));
}

#[test]
fn a_profiled_application_is_reached_in_a_group_of_its_own_and_its_survivors_are_named() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    let mut command =
        profile(&here, &server, &["--", "timeout", "100", "sh", "-c", "echo; sleep 100"]);
    let mut child = command.start();
    here.command(&["kill", &child.id().to_string()]).ok();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    profile(&here, &server, &["--", "sh", "-c", "sleep 20 &"])
        .outcome()
        .says("left processes running");
}

#[test]
fn an_interrupted_transfer_restores_the_old_file_and_says_where_the_trace_is() {
    let (here, server) = (Sandbox::on_pocl(), Server::start());
    here.write(TRACE, "the old file");
    // The connection stalls after 2 MB, and the capture has 4 MB of random bytes.
    let stalls = format!(
        "exec 3<&0; {} \"$@\" <&3 | stdbuf -o0 head -c 2000000 &\n\
         exec sleep 100",
        server.ssh
    );
    let ssh = format!("sh {}", here.write("stalls", stalls));
    let script = "import os, pyopencl as cl\n\
        queue = cl.CommandQueue(cl.create_some_context(False))\n\
        cl.enqueue_copy(queue, cl.Buffer(queue.context, 0, 1 << 22), os.urandom(1 << 22))\n\
        print()";
    let flags = ["run", "--remote", "server", "--ssh", &ssh, "-o", TRACE, "--capture-all", "--"];
    let child = here.cltrace(&[&flags[..], &[&python(), "-c", script]].concat()).start();
    eventually(|| here.read(TRACE).len() >= 1 << 20);
    here.command(&["kill", "-INT", &child.id().to_string()]).ok();
    let outcome = Outcome(child.wait_with_output().unwrap());
    assert_eq!(outcome.says("the trace stays on the server: fetch it with scp").status(), 2);
    assert_eq!(here.read(TRACE), b"the old file");
    assert_eq!(traces_left(&server).len(), 1);
}
