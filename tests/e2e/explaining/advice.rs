//! What advice is said to save.

use super::*;

fn of_rule(findings: Vec<Value>, rule: &str) -> Vec<Value> {
    findings.into_iter().filter(|it| it["rule"] == rule).collect()
}

fn on_a_gpu() -> Sandbox {
    Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", "gpu-prices,nvidia")
}

#[test]
fn small_transfers_are_found_in_each_form() {
    let program = compile("small_transfer", &["rules/small_transfer.c"], &["-O0", "-lOpenCL"]);
    let sandbox = on_a_gpu();
    for (case, count, is_possible) in
        [("reads", 59, false), ("awaited", 59, false), ("check", 120, true)]
    {
        sandbox.traced(&[&program, case]).ok();
        let [found] = &of_rule(sandbox.findings(), "small-transfer")[..] else { panic!("{case}") };
        let line = marked("rules/small_transfer.c", &format!("fault: {case}"));
        assert_eq!(
            json!([found["location"], found["count"], found["possible"]]),
            json!([line, count, is_possible])
        );
        assert!(number(&found["saving_ns"]) > 0, "{found}");
        sandbox.traced(&[&program, case, "fixed"]).ok();
        assert_eq!(json!(of_rule(sandbox.findings(), "small-transfer")), json!([]), "{case}");
    }
    // Each of these needs the one before.
    sandbox.traced(&[&program, "echo"]).ok();
    assert_eq!(json!(of_rule(sandbox.findings(), "small-transfer")), json!([]));
}

#[test]
fn one_read_for_many_saves_what_is_predicted() {
    let sandbox = on_a_gpu();
    let truth = run(&sandbox, "reads 200", false) - run(&sandbox, "reads 1", false);
    run(&sandbox, "reads 200", true);
    let changes = read(&sandbox, "explain")["changes"].take();
    assert_eq!(changes[0]["rule"], "small-transfer", "{changes}");
    assert_near(number(&changes[0]["saving_ns"]), truth, 0.1);
}

#[test]
fn every_one_of_many_findings_is_priced_by_the_schedule() {
    let builds = "OK(clBuildProgram(clCreateProgramWithSource(context, 1, &source, 0, 0), 0, 0, 0, 0, 0));\n";
    let source = format!(
        "#include {:?}
        int main(void) {{
            const char *source = \"kernel void other() {{}}\";
            set_up(0);
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, 0, &(size_t){{1L << 34}}, 0, 0, 0, 0));
            {}OK(clFinish(queue));
        }}",
        repository("tests/programs/setup.h"),
        builds.repeat(101)
    );
    let sandbox = Sandbox::on_costly_mock();
    sandbox.traced(&[&compile_source("hidden_builds", &source, &["-O0", "-lOpenCL"])]).ok();
    // The kernel outlasts all the builds.
    let savings: Vec<_> =
        of_rule(sandbox.findings(), "rebuild").iter().map(|it| it["saving_ns"].as_u64()).collect();
    assert_eq!(savings, [Some(0); 100]);
}

#[test]
fn no_change_is_listed_twice_and_an_unsure_one_has_a_range() {
    let changes = |case| {
        let sandbox = recorded(case);
        read(&sandbox, "explain --range work")["changes"].as_array().unwrap().clone()
    };
    let rebuilds = changes("rebuild");
    assert!(rebuilds[0]["rule"] == "rebuild" && rebuilds[0]["saving_range_ns"].is_null());
    assert!(rebuilds.iter().all(|it| it["what_if"] != "build=0"), "{rebuilds:?}");
    let sandbox = recorded("allocation-churn");
    let [churn] = &of_rule(sandbox.findings(), "allocation-churn")[..] else { panic!() };
    let [least, most] = [0, 1].map(|end| number(&churn["saving_range_ns"][end]));
    assert!(churn["saving_ns"] == least && most > least, "{churn}");
}

#[test]
fn the_steady_loop_has_the_findings_of_launches_that_were_enqueued_before_it() {
    let sandbox = Sandbox::on_costly_mock();
    run(&sandbox, "ahead", true);
    let found = of_rule(sandbox.findings_with(&["--range", "steady", TRACE]), "work-group-size");
    assert!(found.len() == 1 && found[0]["count"] == 30, "{found:?}");
}

#[test]
fn a_cpu_is_promised_nothing_from_larger_groups() {
    let source = format!(
        "#include {:?}
        int main(int argc, char **argv) {{
            set_up(0);
            program = clCreateProgramWithSource(context, 1, (const char **)argv + 1, 0, 0);
            OK(clBuildProgram(program, 0, 0, 0, 0, 0));
            kernel = clCreateKernel(program, \"k\", 0);
            cl_mem buffer = clCreateBuffer(context, 0, 64 << 16, 0, 0);
            OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, 0, &(size_t){{1 << 16}}, &(size_t){{1}}, 0, 0, 0));
            OK(clFinish(queue));
        }}",
        repository("tests/programs/setup.h")
    );
    let (program, sandbox) =
        (compile_source("lone_items", &source, &["-lOpenCL"]), Sandbox::on_pocl());
    let finding = |element: &str| {
        let kernel = format!("kernel void k(global {element} *p) {{ p[get_global_id(0)] = 1; }}");
        sandbox.traced(&[&program, &kernel]).ok();
        of_rule(sandbox.findings(), "work-group-size").remove(0)
    };
    let (vector, scalar) = (finding("uint16"), finding("uint"));
    assert!(vector["possible"] == true && vector["saving_ns"].is_null(), "{vector}");
    assert!(scalar["saving_ns"] == 0 || scalar["saving_range_ns"][0] == 0, "{scalar}");
}

#[test]
fn only_builds_from_source_get_the_advice_to_keep_binaries() {
    for (code, advised) in [("source", 1), ("binary", 0)] {
        let sandbox = Sandbox::on_costly_mock();
        sandbox.traced(&[&program("launches_kernels"), code, "k,64,8"]).ok();
        let explained = read(&sandbox, "explain --what-if build=0");
        assert!(sum(&explained["critical_path"], |it| it["kind"] == "build") >= 50_000_000);
        assert!(number(&explained["wall_ns"]) - number(&explained["predicted_ns"]) >= 49_000_000);
        let changes = explained["changes"].as_array().unwrap().iter();
        let count =
            changes.filter(|it| it["help"].to_string().contains("CL_PROGRAM_BINARIES")).count();
        assert_eq!(count, advised, "{code}");
    }
}
