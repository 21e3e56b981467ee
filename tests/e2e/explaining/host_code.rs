//! Where the application's own code is slow: between which lines, and outside all calls.

use super::read;
use crate::reports::node;
use crate::support::*;

/// Releases have no line of Python.
const SCRIPT: &str = "\
import time, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
for step in range(5):
    one, other = cl.Buffer(queue.context, 0, 64), cl.Buffer(queue.context, 0, 64)
    one.release()
    time.sleep(0.1)
    other.release()
    queue.finish()
    time.sleep(0.1)
";

#[test]
fn slow_python_lies_between_lines_of_the_script_whatever_calls_surround_it() {
    let sandbox = Sandbox::on_pocl();
    let script = sandbox.write("slow.py", SCRIPT);
    sandbox.traced(&[&python(), &script]).ok();
    let told = read(&sandbox, "explain");
    let between = |place: &str| super::sum(&told["critical_path"], |it| it["place"] == place);
    assert!(between("slow.py:4 to slow.py:8") >= 499_000_000, "{told:#}");
    assert!(between("slow.py:8 to slow.py:4") >= 399_000_000, "{told:#}");

    let asleep = number(&sandbox.dump().calls("clReleaseMemObject")[0]["end_ns"]);
    let [since, until] = [1_000_000, 2_000_000].map(|it| format!("{}ns", asleep + it));
    sandbox.cltrace(&["report", TRACE, "-o", "page.html"]).ok();
    sandbox
        .cltrace(&["report", TRACE, "-o", "asleep.html", "--since", &since, "--until", &until])
        .ok();
    node(&sandbox, "report.js", &["hostCode", "page.html", "asleep.html"]);
}

/// The release is the same native call in both branches, and the quick branch comes first.
const BRANCHES: &str = "\
import time, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
for step in range(4):
    one = cl.Buffer(queue.context, 0, 64)
    if step == 0:
        one.release()
        queue.finish()
    else:
        time.sleep(0.2)
        one.release()
        queue.finish()
last = cl.Buffer(queue.context, 0, 64)
time.sleep(0.1)
last.release()
";

#[test]
fn slow_python_ends_in_the_branch_that_it_took() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&python(), &sandbox.write("fork.py", BRANCHES)]).ok();
    let told = read(&sandbox, "explain");
    let between = |place: &str| {
        super::sum(&told["critical_path"], |it| it["place"].as_str().unwrap().starts_with(place))
    };
    assert!(between("fork.py:4 to fork.py:11") >= 599_000_000, "{told:#}");
    assert!(between("fork.py:12 to _cl") >= 99_000_000, "{told:#}");
}

#[test]
fn the_verdict_names_a_long_time_outside_the_calls() {
    let sandbox = Sandbox::on_mock().with_virtual_clock();
    let script = format!("{} 5; env -u LD_PRELOAD sleep 0.6", program("steps"));
    sandbox.traced(&["sh", "-c", &script]).ok();
    let is_named = |flags| {
        let told = read(&sandbox, flags);
        told["verdict"]
            .as_str()
            .unwrap()
            .ends_with("before its first OpenCL call or after its last.")
    };
    assert!(is_named("explain") && !is_named("explain --since 1ns"));
}
