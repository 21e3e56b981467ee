//! `cltrace debug`, with PoCL.

use crate::support::*;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Stdio};

const BINS: &str = "bins: 100 120 130 130\n";

fn debug(sandbox: &Sandbox, breakpoint: &str, script: &str, argv: &[&str]) -> Outcome {
    sandbox.write("script", script);
    sandbox
        .cltrace(&[&["debug", "--break", breakpoint, "--commands", "script", "--"], argv].concat())
        .outcome()
}

#[track_caller]
fn assert_says_in_order(outcome: &Outcome, all: &[&str]) {
    let said = outcome.stderr();
    all.iter().fold(&said[..], |rest, words| {
        rest.split_once(words).unwrap_or_else(|| panic!("{words:?} does not follow in:\n{said}")).1
    });
}

#[test]
fn a_stop_shows_the_call_its_objects_and_their_contents() {
    let sandbox = Sandbox::on_pocl();
    let script = "backtrace\ncall\nobjects buffers\nkernel\nprint values\nprint buffer#2 uchar4 1 2\nsave bins 'my bins'\n\
        print buffer#9\nprint tile\nprint bins 4\nbogus\nnext\nprint bins\nstep\nbreak error\nbreak clNope\ninfo break\ncontinue\ncheck\n";
    let outcome = debug(&sandbox, "kernel:tally:2", script, &[&program("histogram")]);
    let [launch, values, error] =
        ["the launch", "the values", "the error"].map(|it| marked("programs/histogram.c", it));
    assert_says_in_order(
        &outcome,
        &[
            "Breakpoint 1 (kernel:tally:2) in thread",
            "before launch 2 of kernel `tally`\nclEnqueueNDRangeKernel(command_queue=queue#1, kernel=kernel#2,",
            &format!("#0  clEnqueueNDRangeKernel\n#1  {launch} in main\n"),
            "  local_work_size = [4]\n",
            &format!("buffer#1  {}", values.rsplit('/').next().unwrap()),
            "  0: global const int *values = buffer#1\n",
            "  2: local int *tile = {local_bytes=16}\n",
            // The write before it does not block.
            "buffer#1: 16 elements of int\n  [0] 200 200 200 201 201 201 202 202\n",
            "  [1] (60, 0, 0, 0) (40, 0, 0, 0)\n",
            "Wrote 16 bytes of buffer#2",
            "error: the application does not hold buffer#9",
            "tile = {local_bytes=16}",
            "has only 4 elements of int",
            "\"bogus\" is no command",
            "Stopped in thread",
            "clFinish(command_queue=queue#1)\n",
            "  [0] 60 90 100 70\n",
            "error: this call is no launch",
            "Breakpoint 2: error",
            "\"clNope\" matches no OpenCL function",
            "Breakpoint 1: kernel:tally:2, 1 hit",
            "Breakpoint 2 (error)",
            &format!("= CL_INVALID_VALUE\n   --> {error} in main"),
            "offset 4 + size 16 is past the end of buffer#2",
            "exited with status 0",
        ],
    );
    assert!(outcome.status() == 0 && outcome.stdout().ends_with(BINS));
    assert_eq!(sandbox.read("my bins"), [30, 60, 40, 30].map(i32::to_le_bytes).concat());
    assert_eq!(sandbox.files(), ["my bins", "script"]);
}

#[test]
fn step_enters_the_kernel_with_its_real_inputs_and_quit_comes_back() {
    let script = "delete\nprint values[7] + rule.shift * WEIGHT\nstep\nprint bins[2]\nworkitem 7\nbreak 8\ninfo break\nnext\nstep\nnext\nprint id values[7]\ncontinue\nbacktrace\ncontinue\nbreak 9 if bin == 1\nquit\nprint bins\nstep\ncontinue\nquit\n";
    let outcome = debug(&Sandbox::on_pocl(), "kernel:tally:3", script, &[&program("histogram")]);
    assert_says_in_order(
        &outcome,
        &[
            "values[7] + rule.shift * WEIGHT = 332\n",
            "Entering launch 3 of kernel `tally` on ",
            "bins[2] = 100\n",
            "Switched to work-item: (7,0,0)\n3\tkernel void tally(",
            "(kernel) info break\nBreakpoint 1 at line 8\n(kernel) next",
            "id = 7\nvalues[7] = 302\n",
            "Breakpoint 1 hit at line 8",
            "8\t    atomic_add(&bins[bin], WEIGHT);",
            "#0 tally(",
            "Breakpoint 1 hit at line 8 by work-item (8,0,0)",
            "met by 3 of 16 work-items\nBreakpoint 2 hit at line 9 by work-item (6,0,0)",
            "Back in the application",
            "  [0] 60 90 100 70\n",
            "item 5 is in bin 0\nThe kernel has finished",
        ],
    );
    // The application's own launch is the only one that counts.
    assert_eq!(
        outcome.stdout(),
        format!("item 5 is in bin 2\nitem 5 is in bin 3\nitem 5 is in bin 0\n{BINS}")
    );
}

#[test]
fn a_launch_behind_a_user_event_is_not_waited_for() {
    let argv = [&program("hard_launches")[..], "gated", "add"];
    let outcome = debug(&Sandbox::on_pocl(), "clEnqueueND*", "step\n", &argv);
    outcome.says("its inputs cannot be read: the commands before it have not run");
    assert_eq!(outcome.stdout(), Sandbox::on_pocl().command(&argv).ok().stdout());
}

#[test]
fn images_and_shared_memory_can_be_printed() {
    let app = program("hard_launches");
    debug(&Sandbox::on_pocl(), "kernel:sample", "print in 9 1\n", &[&app, "plain", "sample"])
        .says("image#1: 64 elements of float4\n  [9] (36.0, 37.0, 38.0, 39.0)\n");
    debug(&Sandbox::on_pocl(), "kernel:add", "print in 1 2\n", &[&app, "shared", "add"])
        .says(": 256 elements of int\n  [1] 257 258\n");
}

#[test]
fn quit_kills_and_without_a_source_or_gdb_the_stop_goes_on() {
    let sandbox = Sandbox::on_pocl();
    sandbox.write("script", "step\nprint i\nquit\ngdb\nquit\n");
    let argv = [
        "debug",
        "-b",
        "kernel:scale",
        "--commands",
        "script",
        "-o",
        TRACE,
        &program("caches_binary"),
        "cache",
    ];
    sandbox.write("number.h", "typedef float number;\n");
    sandbox.command(&[&program("caches_binary"), "cache", "2"]).ok();
    // PoCL needs the linker, and nothing else.
    std::os::unix::fs::symlink("/usr/bin/ld", sandbox.path("ld")).unwrap();
    let outcome = sandbox.cltrace(&argv).env("PATH", sandbox.path("")).outcome();
    assert_eq!(
        outcome.says("the debugger needs the source").says("gdb is not installed").status(),
        137
    );
    assert_eq!(sandbox.dump().call("clEnqueueNDRangeKernel")["outcome"], "never returned");
}

#[test]
fn gdb_gets_the_stopped_process_and_may_run_it() {
    let (sandbox, app) =
        (Sandbox::on_pocl(), compile("histogram", &["programs/histogram.c"], &["-O0", "-lOpenCL"]));
    let later = marked("programs/histogram.c", "the error");
    let script = format!(
        "gdb -batch -ex 'print round'\nprint bins\ngdb -batch -ex 'tbreak {later}' -ex continue\n"
    );
    let outcome = debug(&sandbox, "kernel:tally:2", &script, &[&app]);
    assert_says_in_order(
        &outcome,
        &[
            "$1 = 2",
            "is still stopped",
            "  [0] 30 60 40 30\n",
            "Temporary breakpoint 1, main ()",
            "exited with status 0",
        ],
    );
    assert!(outcome.stdout().ends_with(BINS));
}

/// programs/busy_threads.c at its flush, with commands to come on stdin. Returns its pid too.
fn stopped_at_flush(sandbox: &Sandbox) -> (Child, String) {
    let mut command = sandbox.cltrace(&["debug", "--break", "clFlush", &program("busy_threads")]);
    let mut child = command
        .env("TMPDIR", sandbox.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(line.starts_with("Breakpoint 1 (clFlush)"), "{line}");
    (child, line.rsplit(' ').next().unwrap().into())
}

#[test]
fn other_threads_wait_at_their_next_call() {
    let sandbox = Sandbox::on_mock();
    let (mut child, _) = stopped_at_flush(&sandbox);
    let count = || i32::from_le_bytes(sandbox.read("count").try_into().unwrap());
    let before = count();
    std::thread::sleep(std::time::Duration::from_millis(300));
    // One call may have been on its way.
    assert!(count() <= before + 1);
    child.stdin.take().unwrap().write_all(b"next\ncontinue\n").unwrap();
    let outcome = Outcome(child.wait_with_output().unwrap());
    assert_eq!(outcome.says("clSetKernelArg(").stdout(), "both have ended\n");
}

#[test]
fn the_channel_is_private_and_a_dead_debugger_holds_nothing_up() {
    let sandbox = Sandbox::on_mock();
    let (mut child, pid) = stopped_at_flush(&sandbox);
    let environment = std::fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
    let directory =
        environment.split('\0').find_map(|it| it.strip_prefix("CLTRACE_DEBUGGER=")).unwrap();
    let modes = [directory.into(), format!("{directory}/socket")]
        .map(|path| std::fs::metadata(path).unwrap().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);
    child.kill().unwrap();
    assert_eq!(Outcome(child.wait_with_output().unwrap()).stdout(), "both have ended\n");
}

#[test]
fn a_long_run_and_a_child_process_are_followed_from_stop_to_stop() {
    let sandbox = Sandbox::on_mock();
    let argv =
        ["sh", "-c", "$0 40000 never-catch-up; $0 40000 never-catch-up", &program("many_commands")];
    let script = "objects\ncontinue\n".repeat(8);
    let said = debug(&sandbox, "clFinish", &script, &argv).stderr();
    assert_eq!(said.matches("Breakpoint 1 (clFinish)").count(), 8, "{said}");
    // Ten thousand buffers and events have come and gone in each.
    assert_eq!(
        (said.matches("\nbuffer#").count(), said.matches("\nevent#").count()),
        (8, 0),
        "{said}"
    );
}

#[test]
fn the_prompt_has_completion_history_and_help() {
    let sandbox = Sandbox::on_pocl();
    let command = sandbox.cltrace(&[
        "debug",
        "--break",
        "kernel:endless",
        &program("hard_launches"),
        "plain",
        "endless",
    ]);
    let mut terminal = Terminal::start(command, 200, 200);
    terminal.shows("before launch 1", "(cltrace)");
    terminal.press("help\r").shows("hand the process to gdb", "(cltrace)");
    terminal.press("pri\tou\t7 1\r").shows("  [7] 7", "(cltrace)");
    // Up, and then two characters back.
    terminal.press("\x1b[A\x7f\x7f\x7f9 1\r").shows("  [9] 9", "(cltrace)");
    // Ctrl-C drops a line, interrupts a kernel, and never reaches the application.
    terminal
        .press("junk\x03")
        .shows("junk", "(cltrace)")
        .press("step\r")
        .shows("(cltrace) step", "");
    let status = format!("/proc/{}/stat", terminal.child.id());
    eventually(|| {
        let status = std::fs::read_to_string(&status).unwrap();
        let fields: Vec<_> = status.rsplit(") ").next().unwrap().split(' ').collect();
        let (own_group, foreground) = (fields[2], fields[5]);
        own_group != foreground
    });
    terminal.press("\x03").shows("error: interrupted", "(cltrace)");
    terminal.press("step\r").shows("so each loop is cut off", "(kernel)");
    terminal.press("next 4\r").shows("for (;;)", "(kernel)");
    terminal.press("print out[0] >= 0\r").shows("out[0] >= 0 = 1", "(kernel)");
    terminal.press("quit\r").shows("Back in the application", "(cltrace)");
    terminal.press("gdb\r").shows("(cltrace) gdb", "(gdb)").press("\x03").shows("Quit", "(gdb)");
    terminal.press("detach\rquit\r").shows("still stopped", "(cltrace)");

    let pid = terminal
        .screen()
        .split("of process ")
        .nth(1)
        .unwrap()
        .split(',')
        .next()
        .unwrap()
        .to_owned();
    sandbox.command(&["sh", "-c", "kill -TERM $0", &pid]).ok();
    terminal.shows("was killed by SIGTERM", "");
    assert_eq!((terminal.child.wait().unwrap().code(), terminal.echoes()), (Some(143), true));
}
