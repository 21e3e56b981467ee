//! `--remote`, through a real sshd.

use crate::support::*;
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
