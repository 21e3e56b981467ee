//! Every call that began is in the trace, or the trace says that it is not.

use crate::support::*;
use std::collections::{BTreeSet, HashMap};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::time::Duration;

fn signal(target: i32, signal: i32) {
    // SAFETY: the target is a child of this test that has not been reaped, or its group.
    assert_eq!(unsafe { libc::kill(target, signal) }, 0);
}

#[test]
fn every_way_to_end_keeps_every_call() {
    for how in ["kill", "interrupt", "segfault", "abort", "_exit", "exit", "exec"] {
        Sandbox::on_mock().compare(&[&program("ends_by"), how], |dump| {
            let last = *dump.assert_whole().assert_marks(5000).of_type("call").last().unwrap();
            assert_eq!(last["args"]["options"], "-DLAST", "{how}");
            assert!(last["end_ns"].is_null() && last["status"].is_null(), "{how}");
        });
    }
}

#[test]
fn a_crash_on_pocl_keeps_every_call_in_one_file() {
    let sandbox = Sandbox::on_pocl();
    let outcome = sandbox.traced(&[&program("ends_by"), "segfault"]).outcome();
    outcome.says("killed by SIGSEGV").says("never returned: clBuildProgram");
    assert_eq!((outcome.status(), sandbox.files()), (139, vec![TRACE.into()]));
    sandbox.dump().assert_whole().assert_marks(5000);
}

#[test]
fn a_crash_in_the_driver_shows_its_call() {
    Sandbox::on_mock().with("MOCK_FAULTS", "crash").compare(&[&program("flushes")], |dump| {
        assert_eq!(dump.assert_marks(5000).call("clFlush")["outcome"], "never returned");
    });
}

#[test]
fn a_spool_is_found_after_a_rename_missed_when_gone_and_folded_by_recover() {
    let sandbox = Sandbox::on_mock();
    sandbox.preloaded(&[&program("ends_by"), "kill"]).outcome();
    sandbox.write("elsewhere/t", sandbox.read(TRACE));
    sandbox.dump_with(&["elsewhere/t"]).loss(".spool file is not beside it");
    std::fs::rename(sandbox.path(TRACE), sandbox.path("renamed")).unwrap();
    let before = sandbox.dump_with(&["renamed"]);
    sandbox.cltrace(&["recover", "renamed"]).ok().says("1 spool");
    assert_eq!(sandbox.files(), ["elsewhere", "renamed"]);
    assert_eq!(
        sandbox.dump_with(&["renamed"]).assert_whole().assert_marks(5000).records,
        before.records
    );
}

#[test]
fn a_hung_call_can_be_read_while_it_hangs_and_after_ctrl_c() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "hang");
    let run = sandbox.traced(&[&program("flushes")]).process_group(0).start();
    assert_eq!(
        sandbox.dump().assert_whole().assert_marks(5000).call("clFlush")["outcome"],
        "in progress"
    );
    sandbox.cltrace(&["recover", TRACE]).ok().says("0 spools");
    signal(-(run.id() as i32), libc::SIGINT);
    assert_eq!(
        Outcome(run.wait_with_output().unwrap()).says("never returned: clFlush").status(),
        130
    );
    assert_eq!(
        sandbox.dump().assert_whole().assert_marks(5000).call("clFlush")["outcome"],
        "never returned"
    );
}

#[test]
fn calls_from_destructors_and_exit_handlers_are_kept_in_one_file() {
    let sandbox = Sandbox::on_mock();
    sandbox.compare(&[&program("late_calls")], |dump| {
        dump.assert_whole().assert_marks(6);
        assert_eq!(sandbox.files(), [TRACE]);
    });
}

#[test]
fn calls_from_driver_callbacks_are_kept() {
    Sandbox::on_pocl().compare(&[&program("callbacks")], |dump| {
        let releases = dump.assert_whole().assert_marks(1).calls("clReleaseMemObject");
        assert_eq!(releases.len(), 20);
        assert!(
            releases
                .is_sorted_by(|outer, inner| outer["end_ns"].as_u64() >= inner["end_ns"].as_u64())
        );
    });
}

#[test]
fn calls_from_a_signal_handler_are_kept() {
    let sandbox = Sandbox::on_mock();
    let handled: usize =
        sandbox.traced(&[&program("signal_handler")]).ok().stdout().trim().parse().unwrap();
    assert!(handled > 0);
    assert_eq!(sandbox.dump().assert_whole().assert_marks(200_000).calls("clFlush").len(), handled);
}

#[test]
fn thousands_of_short_threads_are_kept() {
    Sandbox::on_mock().compare(&[&program("short_threads")], |dump| {
        let mut marks = dump.assert_whole().marks();
        marks.sort_unstable();
        assert!(marks.into_iter().eq(0..3000));
    });
}

/// The threads then compress their own chunks.
#[test]
fn threads_that_outrun_the_writer_lose_nothing() {
    for ending in [&[][..], &["kill"]] {
        let (sandbox, app) = (Sandbox::on_mock(), program("crowds_the_writer"));
        // On one core the writer is sure to fall behind.
        let core = &current_core();
        sandbox.preloaded(&[&["taskset", "-c", core, &app, "25000"], ending].concat()).outcome();
        assert_eq!(sandbox.summary()["losses"], serde_json::json!([]));
        assert_eq!(recorded(&sandbox).into_values().collect::<Vec<_>>(), [25_000; 8]);
    }
}

#[test]
fn fork_while_other_threads_record_loses_and_repeats_nothing() {
    let sandbox = Sandbox::on_mock();
    let batches: u64 =
        sandbox.traced(&[&program("forks_while_recording")]).ok().stdout().trim().parse().unwrap();
    let summary = sandbox.summary();
    assert_eq!(
        (&summary["calls"], &summary["processes"]),
        (&(7 + 100 * batches).into(), &42.into())
    );
    assert_eq!((summary["losses"].as_array().unwrap().len(), sandbox.files().len()), (0, 1));
}

#[test]
fn many_processes_from_system_share_one_trace() {
    let script = format!("for i in $(seq 20); do (cd / && {} 3000) & done; wait", program("marks"));
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("runs_command"), &script]).ok();
    let dump = sandbox.dump();
    let pids: BTreeSet<_> = dump.of_type("call").iter().map(|call| call["pid"].as_u64()).collect();
    assert_eq!((dump.assert_whole().marks().len(), pids.len()), (2 + 20 * 3000, 21));
}

fn assert_daemon_is_traced(launcher: &str) {
    for launch in [Sandbox::preloaded, Sandbox::traced] {
        let sandbox = Sandbox::on_mock();
        launch(&sandbox, &[launcher, &program("daemon"), &text(sandbox.path("own"))]).ok();
        assert_eq!(sandbox.read("own"), b"mine");
        sandbox.dump().assert_whole().assert_marks(50_000);
    }
}

#[test]
fn a_daemon_keeps_its_files_and_the_trace_keeps_its_calls() {
    assert_daemon_is_traced("env");
}

#[test]
fn so_it_does_on_a_kernel_without_close_range() {
    assert_daemon_is_traced(&program("without_close_range"));
}

/// The calls in the trace and those that it counts as lost are all the calls.
#[track_caller]
fn assert_accounted_for(sandbox: &Sandbox, outcome: &Outcome, cause: &str) {
    assert_eq!(outcome.says(cause).says("the program runs on").stdout(), "done\n");
    let summary = sandbox.summary();
    let loss = summary["losses"].as_array().unwrap().iter().find(|l| l["calls"].is_u64()).unwrap();
    assert!(loss["reason"].as_str().unwrap().contains(cause), "{loss}");
    assert_eq!(summary["calls"].as_u64().unwrap() + loss["calls"].as_u64().unwrap(), 3_000_007);
}

#[test]
fn a_file_size_limit_is_survived_and_counted() {
    // The first leaves no room for a spool.
    for blocks in ["200", "4000"] {
        let sandbox = Sandbox::on_mock();
        let argv = ["sh", "-c", "ulimit -f $1; exec $0 3000000", &program("marks"), blocks];
        assert_accounted_for(&sandbox, &sandbox.preloaded(&argv).ok(), "File too large");
        assert_accounted_for(&sandbox, &sandbox.traced(&argv).ok(), "File too large");
    }
}

/// Records so many marks on a disk of this size, and copies what is there into the sandbox.
fn marks_on_a_small_disk(sandbox: &Sandbox, size: &str, count: &str) -> Outcome {
    let script = "mkdir disk && mount -t tmpfs -o size=$3 none disk && \
        $0 run -o disk/$2 -- $1 $4 && cp disk/* .";
    let mut command = sandbox.command(&["unshare", "-rm", "sh", "-c", script, &PROCESSOR.cltrace]);
    command.args([program("marks").as_str(), TRACE, size, count]).ok()
}

#[test]
fn a_full_disk_is_survived_and_counted() {
    for size in ["300k", "2m"] {
        let sandbox = Sandbox::on_mock();
        assert_accounted_for(
            &sandbox,
            &marks_on_a_small_disk(&sandbox, size, "3000000"),
            "No space left",
        );
    }
}

/// Each thread's id, and the calls that it has completed.
fn progress(sandbox: &Sandbox) -> Vec<(u64, i32)> {
    let words: Vec<i32> =
        sandbox.read("counts").as_chunks().0.iter().map(|w| i32::from_ne_bytes(*w)).collect();
    words.chunks(2).map(|pair| (pair[0] as u64, pair[1])).collect()
}

/// Asserts that each thread's calls are in order with no hole. Returns how many each has.
fn recorded(sandbox: &Sandbox) -> HashMap<u64, i32> {
    let (dump, mut counts) = (sandbox.dump(), HashMap::new());
    for call in dump.assert_whole().calls("clSetKernelArg") {
        let count = counts.entry(call["tid"].as_u64().unwrap()).or_default();
        assert_eq!(Dump::mark_of(call), *count);
        *count += 1;
    }
    counts
}

fn start_counting(sandbox: &Sandbox) -> Child {
    sandbox.preloaded(&[&program("counts_in_file"), "counts"]).start()
}

#[test]
fn sigkill_at_any_moment_keeps_every_completed_call() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..25 {
        let sandbox = Sandbox::on_mock();
        let mut app = start_counting(&sandbox);
        std::thread::sleep(Duration::from_micros(random.u64(..1500) + 30_000 * random.u64(..2)));
        app.kill().and_then(|()| app.wait()).unwrap();
        let counts = recorded(&sandbox);
        for (tid, completed) in progress(&sandbox) {
            let found = counts.get(&tid).copied().unwrap_or(0);
            assert!(found == completed || found == completed + 1, "{found} of {completed}");
        }
    }
}

#[test]
fn a_trace_can_be_read_while_it_is_written() {
    let sandbox = Sandbox::on_mock();
    let mut app = start_counting(&sandbox);
    std::thread::sleep(Duration::from_millis(60));
    let before = progress(&sandbox);
    let counts = recorded(&sandbox);
    app.kill().and_then(|()| app.wait()).unwrap();
    assert!(before.iter().all(|(tid, completed)| counts.get(tid).unwrap_or(&0) >= completed));
}

#[test]
fn a_trace_that_is_renamed_between_two_threads_gets_the_calls_of_both() {
    let sandbox = Sandbox::on_mock();
    sandbox.preloaded(&[&program("renames_between_threads"), TRACE, "renamed"]).ok();
    sandbox.dump_with(&["renamed"]).assert_whole().assert_marks(2);
}

#[test]
fn a_full_disk_is_not_taken_for_a_death() {
    for size in ["64k", "80k", "256k", "1200k"] {
        let sandbox = Sandbox::on_mock();
        let outcome = marks_on_a_small_disk(&sandbox, size, "1000000");
        assert!(
            !outcome.says("No space left").stderr().contains("never returned"),
            "{}",
            outcome.stderr()
        );
        assert!(sandbox.findings().iter().all(|it| it["severity"] != "error"), "{size}");
    }
}

#[test]
fn a_recording_that_could_not_start_is_a_loss_with_its_cause() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    for (script, cause) in
        [("ulimit -f 2; $0 1", "File too large"), ("CLTRACE_STACKS=maybe $0 1", "stacks cannot be")]
    {
        let outcome = sandbox.traced(&["sh", "-c", &format!("{script} 2>/dev/null"), &app]).ok();
        assert!(!outcome.says(cause).stderr().contains("made no call"));
        let dump = sandbox.dump();
        assert_eq!(dump.loss("was not recorded"), dump.loss(cause));
    }
}
