//! What bounds a run, however many commands, threads and processes it has, and however it ends.

use super::*;

const MS: u64 = 1_000_000;

fn recorded(case: &str) -> Sandbox {
    let sandbox = Sandbox::on_mock().with_virtual_clock();
    run(&sandbox, case, true);
    sandbox
}

fn page(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.cltrace(&["report", "-o", "page.html", TRACE]).args(flags.split_whitespace()).ok();
    page_data(&sandbox.read("page.html"))
}

#[test]
fn one_long_kernel_among_hundreds_bounds_any_wait_for_them() {
    for wait in 0..3 {
        let sandbox = recorded(&format!("long-among-short {wait}"));
        let told = read(&sandbox, "explain --what-if kernel:slow=0.5");
        assert_eq!(sum(&told["critical_path"], |it| it["kind"] == "kernel"), 200 * MS, "{told}");
        assert_near(number(&told["wall_ns"]) - number(&told["predicted_ns"]), 100 * MS, 0.01);
        let waiting = read(&sandbox, "summary")["waiting"].take();
        assert_near(
            sum(&waiting["causes"], |it| it["command"] == "slow"),
            number(&waiting["total_ns"]),
            0.01,
        );

        let slices = page(&sandbox, "")[1]["slices"].take();
        let slices = slices.as_array().unwrap();
        let waiters: Vec<_> = slices.iter().filter(|it| number(&it["unlisted"]) > 0).collect();
        assert_eq!(waiters.len(), 4);
        for waiter in waiters {
            let first = &waiter["waits"][0]["call"];
            assert!(
                slices.iter().any(|it| it["call"] == *first && it["name"] == "slow"),
                "{waiter}"
            );
        }
    }
}

#[test]
fn a_join_waits_for_the_first_of_many_threads_too() {
    let told = read(&recorded("threads"), "explain --what-if kernel:slow=0");
    assert_near(number(&told["wall_ns"]) - number(&told["predicted_ns"]), 20 * MS, 0.02);
}

#[test]
fn a_hang_counts_until_the_process_was_killed_and_names_its_kernel() {
    for (case, kind) in [("0", "kernel"), ("1", "kernel"), ("2", "host")] {
        let sandbox = Sandbox::on_mock();
        let killed = sandbox.traced(&[&program("bounds"), "hang", case]).outcome();
        killed.says("in flight at the end: kernel `slow`");
        let (told, summary) = (read(&sandbox, "explain"), read(&sandbox, "summary"));
        assert!(number(&told["wall_ns"]) >= 300 * MS && told["wall_ns"] == summary["wall_ns"]);
        assert_eq!(sum(&told["critical_path"], |_| true), number(&told["wall_ns"]));
        let verdict = told["verdict"].as_str().unwrap();
        assert!(verdict.contains("with kernel `slow` in flight"), "{verdict}");
        assert_eq!(verdict.contains("clFinish at bounds.c:"), case == "0", "{verdict}");
        let rest = sum(&told["critical_path"], |it| it["unfinished"] == true && it["kind"] == kind);
        assert!(rest >= 100 * MS, "{told:#}");
        let waited = sum(&summary["waiting"]["causes"], |it| it["command"] == "slow");
        assert_eq!(waited, if case == "0" { rest } else { 0 });
    }
}

#[test]
fn each_process_has_a_verdict_and_a_loop_of_its_own() {
    let sandbox = Sandbox::on_mock().with_virtual_clock();
    for host in ["1", "40"] {
        sandbox.cltrace(&["run", "-o", host, "--", &program("bounds"), "steps", host]).ok();
    }
    let told = sandbox.cltrace(&["explain", "--json", "1", "40"]).ok();
    let told: Value = serde_json::from_slice(&told.0.stdout).unwrap();
    let each = told["processes"].as_array().unwrap();
    let bounds: Vec<_> = each.iter().map(|it| &it["steady_bound_by"]).collect();
    assert_eq!(json!([bounds, told["steady_bound_by"]]), json!([["host", "kernel"], "host"]));
    assert_near(number(&each[0]["wall_ns"]), 1000 * MS, 0.01);
    assert_near(number(&each[1]["wall_ns"]), 220 * MS, 0.01);
    assert_eq!(sum(&told["phases"], |it| it["kind"] != "range"), number(&told["wall_ns"]));
}

#[test]
fn the_sums_of_all_readers_agree_in_any_window() {
    let (sandbox, mut random) = (recorded("steps 3"), fastrand::Rng::with_seed(7));
    let times = (0..6).map(|_| {
        let since = random.u64(..250 * MS);
        format!("--since {since}ns --until {}ns", since + (MS << random.u32(..7)))
    });
    let ranges = ["steady", "enqueue", "collect", "step --since 20ms --until 45ms"];
    for window in times.chain(ranges.map(|it| format!("--range {it}"))) {
        let [summary, told] =
            ["summary", "explain"].map(|it| read(&sandbox, &format!("{it} {window}")));
        let wall = number(&summary["wall_ns"]);
        assert_eq!(sum(&told["critical_path"], |_| true), wall, "{window}");
        assert_eq!(sum(&told["phases"], |it| it["kind"] != "range"), wall, "{window}");
        for (table, kind) in [("kernels", "kernel"), ("transfers", "transfer")] {
            let explained = ["critical_path", "off_the_path"]
                .map(|rows| sum(&told[rows], |it| it["kind"] == kind));
            assert_eq!(sum(&summary[table], |_| true), explained[0] + explained[1], "{window}");
        }
        let ranges = summary["ranges"].as_array().unwrap();
        assert!(ranges.iter().all(|it| number(&it["total_ns"]) <= wall), "{window}: {summary}");
        assert!(sum(&summary["functions"], |_| true) <= wall, "{window}");
        let waited = sum(&summary["functions"], |it| it["function"] == "clEnqueueReadBuffer");
        assert_eq!(summary["waiting"]["total_ns"], waited, "{window}");

        let page = page(&sandbox, &window);
        assert_eq!(page[0]["summary"]["kernels"], summary["kernels"], "{window}");
        if !window.contains("--range") {
            let [from, to] = [0, 1].map(|at| number(&page[1]["extent"][at]));
            let kernels =
                page[1]["slices"].as_array().unwrap().iter().filter(|it| it["kind"] == "kernel");
            let drawn =
                kernels.map(|it| number(&it["end"]).min(to) - number(&it["start"]).max(from));
            assert_eq!(drawn.sum::<u64>(), sum(&summary["kernels"], |_| true), "{window}");
        }
    }
    let enqueued = read(&sandbox, "summary --range enqueue");
    assert_eq!(sum(&enqueued["kernels"], |it| it["kernel"] == "slow"), 180 * MS);
}

#[test]
fn locations_inside_a_library_come_with_the_way_to_better_ones() {
    let source = format!(
        "#include {:?}
        #line 1 \"/usr/include/library/queue.h\"
        static void idle(void) {{ clFinish(queue); }}
        #line 1 \"mine.c\"
        int main(void) {{ set_up(0); for (int i = 0; i < 20; i++) idle(); }}",
        repository("tests/programs/setup.h")
    );
    let program = compile_source("in_a_library", &source, &["-O0", "-lOpenCL"]);
    for flags in [&[][..], &["--stacks"]] {
        let sandbox = Sandbox::on_mock();
        sandbox.cltrace(&["run", "-o", TRACE]).args(flags).args(["--", &program]).ok();
        for reader in ["summary", "explain", "check"] {
            let shown = sandbox.cltrace(&[reader, TRACE]).ok().stdout();
            assert_eq!(shown.contains("--stacks"), flags.is_empty(), "{shown}");
        }
    }
}
