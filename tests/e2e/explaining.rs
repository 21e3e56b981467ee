//! `explain`, and the windows of every reader.

mod advice;
mod host_code;
mod untraced;
mod verdicts;

use crate::support::*;
use serde_json::{Value, json};

fn recorded(case: &str) -> Sandbox {
    let sandbox = Sandbox::on_costly_mock();
    sandbox.traced(&[&program("changes"), case, "before", "1", "1"]).ok();
    sandbox
}

fn read(sandbox: &Sandbox, args: &str) -> Value {
    let mut reader = sandbox.cltrace(&args.split(' ').collect::<Vec<_>>());
    serde_json::from_slice(&reader.args(["--json", TRACE]).ok().0.stdout).unwrap()
}

fn sum(rows: &Value, is_wanted: impl Fn(&Value) -> bool) -> u64 {
    let rows = rows.as_array().unwrap().iter().filter(|row| is_wanted(row));
    rows.map(|row| number(&row["total_ns"])).sum()
}

/// Runs a case of programs/bounds.c, and returns the time that it prints.
fn run(sandbox: &Sandbox, case: &str, is_traced: bool) -> u64 {
    let program = program("bounds");
    let argv: Vec<_> = [&*program].into_iter().chain(case.split(' ')).collect();
    let mut command = if is_traced { sandbox.traced(&argv) } else { sandbox.command(&argv) };
    command.ok().stdout().trim().parse().unwrap()
}

#[track_caller]
fn assert_near(found: u64, truth: u64, tolerance: f64) {
    assert!(found.abs_diff(truth) as f64 <= tolerance * truth as f64, "{found} for {truth}");
}

#[test]
fn the_path_has_all_of_the_wall_time_and_the_phases_have_the_loop() {
    let sandbox = recorded("kernel");
    let (told, summary) = (read(&sandbox, "explain"), read(&sandbox, "summary"));
    assert_eq!(told["wall_ns"], summary["wall_ns"]);
    assert_eq!(sum(&told["critical_path"], |_| true), number(&told["wall_ns"]));
    assert_eq!(sum(&told["phases"], |it| it["kind"] != "range"), number(&told["wall_ns"]));
    assert!(sum(&told["critical_path"], |it| it["kind"] == "build") >= 50_000_000);
    assert_eq!(told["steady_bound_by"], "kernel");
    assert!((28..=30).contains(&number(&summary["steady"]["steps"])), "{summary}");

    let inside = read(&sandbox, "explain --range work");
    let first = &inside["critical_path"][0];
    assert_eq!(json!([first["kind"], first["name"], first["count"]]), json!(["kernel", "k", 30]));
    assert!(first["location"].as_str().unwrap().contains("changes.c:"));
    assert_eq!(sum(&inside["critical_path"], |it| it["kind"] == "build"), 0);
    let shown = sandbox.cltrace(&["explain", TRACE]).ok().stdout();
    assert_eq!(shown.matches("`cltrace profile --kernel k -- APP`").count(), 1, "{shown}");
    assert!(
        shown.contains("make kernel `k` twice as fast") && shown.lines().count() < 45,
        "{shown}"
    );
}

#[test]
fn a_kernel_that_the_host_outlasts_is_off_the_path() {
    let sandbox = Sandbox::on_costly_mock();
    sandbox.traced(&[&program("changes"), "kernel-until-the-host-leads", "after", "1", "1"]).ok();
    let told = read(&sandbox, "explain --range work --what-if kernel:k=0");
    assert_eq!(json!([told["bound_by"], told["off_the_path"][0]["name"]]), json!(["host", "k"]));
    assert!(number(&told["predicted_ns"]) > number(&told["wall_ns"]) / 10 * 9);
}

#[test]
fn a_window_counts_what_is_in_it_and_knows_what_came_before() {
    let sandbox = recorded("rebuild");
    let launches = |args| number(&read(&sandbox, args)["kernels"][0]["count"]);
    assert_eq!([launches("summary"), launches("summary --range work")], [7, 4]);
    assert_eq!(launches("summary --since 0 --until 1h"), 7);
    let findings = sandbox.findings_with(&["--range", "work", TRACE]);
    assert_eq!(findings.iter().find(|it| it["rule"] == "rebuild").unwrap()["count"], 4);
    sandbox.cltrace(&["report", "--range", "work", "-o", "page.html", TRACE]).ok();
    sandbox.cltrace(&["diff", "--range", "work", "--fail-over", "0", TRACE, TRACE]).ok();
    sandbox.cltrace(&["summary", "--range", "rest", TRACE]).refuses(2, "work");
}

#[test]
fn a_change_that_names_nothing_is_refused() {
    let sandbox = recorded("kernel");
    let explain = |change| sandbox.cltrace(&["explain", "--what-if", change, TRACE]);
    explain("kernel:q=0.5").refuses(2, "the kernels are: k");
    explain("wait:changes.c:1=0").refuses(2, "the waits are at");
    for (change, words) in [("kernel:k", "a change is"), ("host=-1", "from 0 up")] {
        assert_eq!(explain(change).outcome().says(words).status(), 2);
    }
}

#[test]
fn advice_worth_little_is_folded_in_text_alone() {
    let sandbox = Sandbox::on_costly_mock();
    let source = format!(
        "#include {:?}\nint main(void) {{ set_up(0);
            for (int i = 0; i < 200; i++) clFinish(queue);
            usleep(300000); clFlush(queue); }}",
        repository("tests/programs/setup.h")
    );
    sandbox.traced(&[&compile_source("trifles", &source, &["-lOpenCL"])]).ok();
    let shown = |flags: &[&str]| sandbox.cltrace(&["check", TRACE]).args(flags).ok().stdout();
    assert!(shown(&[]).contains("--all-advice") && !shown(&[]).contains("redundant-sync"));
    assert!(shown(&["--all-advice"]).contains("redundant-sync"));
    assert!(sandbox.findings().iter().any(|it| it["rule"] == "redundant-sync"));
}

#[test]
fn the_planes_of_a_frame_are_one_step() {
    let source = format!(
        "#include {:?}
        #define PLANES for (int plane = 0; plane < 3; plane++)
        #define LAUNCH OK(clEnqueueNDRangeKernel(queue, kernel, 1, 0, &(size_t){{1}}, 0, 0, 0, 0))
        int main(int argc, char **argv) {{
            set_up(0);
            cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
            for (int frame = 0, value = 0; frame < 40; frame++) {{
                if (argc > 1) PLANES OK(clEnqueueWriteBuffer(queue, buffer, 1, 0, 4, &value, 0, 0, 0));
                PLANES LAUNCH;
                OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
                usleep(2000);
            }}
        }}",
        repository("tests/programs/setup.h")
    );
    let frames = compile_source("frames", &source, &["-O0", "-lOpenCL"]);
    let steady = |argv: &[&str]| {
        let sandbox = Sandbox::on_mock();
        sandbox.traced(argv).ok();
        read(&sandbox, "summary")["steady"].take()
    };
    for (argv, commands) in [(&[&*frames][..], 4.0), (&[&*frames, "and writes"], 7.0)] {
        let steady = steady(argv);
        assert_eq!(steady["commands_per_step"], commands, "{steady}");
        assert!((20..=40).contains(&number(&steady["steps"])), "{steady}");
    }
}

#[test]
fn a_long_set_up_is_no_loop() {
    let source = format!(
        "#include {:?}
        #define LAUNCH(it) OK(clEnqueueNDRangeKernel(queue, it, 1, 0, &(size_t){{1}}, 0, 0, 0, 0))
        int main(void) {{
            set_up(0);
            cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
            /* A few commands with one long pause among them. */
            for (int i = 0; i < 6; i++) {{
                OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &i, 0, NULL, NULL));
                if (i == 2) usleep(1000000);
            }}
            /* Different kernels of one name. */
            for (int i = 0; i < 6; i++) {{
                char *text;
                REQUIRE(asprintf(&text, \"kernel void made() {{ %d; }}\", i) > 0);
                cl_program made = clCreateProgramWithSource(context, 1, (const char **)&text, 0, 0);
                OK(clBuildProgram(made, 0, NULL, NULL, NULL, NULL));
                LAUNCH(clCreateKernel(made, \"made\", NULL));
                usleep(200000);
            }}
            for (int i = 0; i < 100; i++) {{
                LAUNCH(kernel);
                OK(clFinish(queue));
                usleep(2000);
            }}
        }}",
        repository("tests/programs/setup.h")
    );
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&compile_source("slow_set_up", &source, &["-O0", "-lOpenCL"])]).ok();
    assert_eq!(read(&sandbox, "summary")["steady"]["first_command"], "k");
}

#[test]
fn a_kernel_that_starts_late_is_said_to_be_compiled() {
    for (faults, is_said) in [("compiles-late", true), ("", false)] {
        let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", faults);
        sandbox.traced(&[&program("steps"), "5"]).ok();
        let shown = sandbox.cltrace(&["explain", TRACE]).ok().stdout();
        assert_eq!(shown.contains("compile a kernel at its first launch"), is_said, "{shown}");
    }
}

#[test]
fn merging_launches_does_not_save_the_time_in_which_their_kernel_was_compiled() {
    let saving = |faults| {
        let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", faults);
        sandbox.traced(&[&program("launches_kernels"), "source", "k,4,4,2000"]).ok();
        let findings = sandbox.findings();
        number(&findings.iter().find(|it| it["rule"] == "small-launch").unwrap()["saving_ns"])
    };
    assert!(saving("nvidia,gpu-prices,compiles-late") <= saving("nvidia,gpu-prices"));
}

#[test]
fn check_prices_the_advice_of_a_job_as_explain_does() {
    let sandbox = Sandbox::on_costly_mock();
    // There are more ranks than are recorded side by side, and one alone has the costly mistake.
    for rank in 0..20 {
        let case = if rank == 17 { "rebuild" } else { "redundant-sync" };
        let mut rank_of_job = sandbox.preloaded(&[&program("changes"), case, "before", "1", "1"]);
        rank_of_job.env("PMI_RANK", rank.to_string()).env("CLTRACE_OUTPUT", "%r.cltrace").ok();
    }
    let traces = sandbox.files();
    let traces: Vec<_> = traces.iter().map(String::as_str).collect();
    let told = sandbox.cltrace(&["explain", "--json"]).args(&traces).ok();
    let told: Value = serde_json::from_slice(&told.0.stdout).unwrap();
    let findings = sandbox.findings_with(&traces);
    let advice = told["changes"].as_array().unwrap().iter().filter(|it| it["rule"].is_string());
    let advice: Vec<_> = advice.map(|it| (&it["rule"], &it["saving_ns"])).collect();
    assert!(!advice.is_empty(), "{told}");
    for (rule, saving) in advice {
        let is_same = |it: &Value| (&it["rule"], &it["saving_ns"]) == (rule, saving);
        assert!(findings.iter().any(is_same), "{rule} {saving} {findings:?}");
    }
}
