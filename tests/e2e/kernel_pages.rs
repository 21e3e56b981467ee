//! `-o X.html` of the commands that look into kernels. tests/browser/kernels.js drives the pages.

use crate::reports::node;
use crate::support::*;
use crate::tuning;

#[test]
fn sanitize_writes_the_trace_and_a_page_with_each_fault_at_its_line() {
    let sandbox = Sandbox::on_pocl();
    let sanitize = |page, fault| {
        sandbox
            .cltrace(&["sanitize", "-o", page, "--", &program("sanitized"), "steps", fault])
            .outcome()
    };
    let outcome = sanitize("t.HTML", "1");
    outcome.says("cltrace: page: t.HTML\ncltrace: checked 5 launches");
    assert_eq!(outcome.status(), 1);
    assert_eq!(sandbox.findings()[0]["rule"], "out-of-bounds");
    node(&sandbox, "kernels.js", &["sanitized", "t.HTML"]);
    let explained = sandbox.cltrace(&["explain", TRACE]).ok().stdout();
    assert!(explained.starts_with("With the checks of `sanitize`, the run took"), "{explained}");

    std::fs::create_dir(sandbox.path("folder.html")).unwrap();
    assert_eq!(sanitize("folder.html", "0").says("there is no page").status(), 2);
}

#[test]
fn a_profile_has_its_roofline_its_lines_and_its_machine_code() {
    let sandbox = Sandbox::on_pocl();
    let source = std::fs::read_to_string(repository("tests/programs/counted_kernels.cl")).unwrap();
    sandbox.write(
        "k.cl",
        source.replace("a field", "<img src=x onerror=alert(1)>").replace('\n', "\r\n"),
    );
    let app = program("launches_by_comments");
    sandbox.cltrace(&["profile", "--once", "-o", "t.html", "--", &app, "k.cl", "accesses"]).ok();
    sandbox.cltrace(&["profile", TRACE, "--as", "sm_90", "-o", "gpu.html"]).ok();
    node(&sandbox, "kernels.js", &["profiled", "t.html", "gpu.html"]);
    sandbox.cltrace(&["profile", TRACE, "-o", "t.json"]).refuses(2, "must end in .html");
}

#[test]
fn tune_writes_a_page_besides_the_overrides_and_ranks_no_wrong_variant() {
    let sandbox = tuning::with_kernel("", "out[i] = in[i] + (COST == 1);");
    tuning::capture(&sandbox, &["-DCOST=4", "k,0,64,64"]);
    tuning::tune(&sandbox, &["-D", "COST=1,2,4", "--local", "64", "-o", "t.html", "-o", "t.toml"]);
    assert!(String::from_utf8(sandbox.read("t.toml")).unwrap().contains("[[override]]"));
    node(&sandbox, "kernels.js", &["tuned", "t.html"]);
}

#[test]
fn a_watch_and_a_difference_are_drawn() {
    let (sandbox, app) =
        (Sandbox::on_pocl(), compile("relief", &["../examples/relief.c"], &["-lOpenCL"]));
    sandbox.traced(&[&app]).env("CLTRACE_CAPTURE", "relief").ok();
    sandbox.cltrace(&["replay", TRACE, "--watch", "16:lit", "-o", "watch.html"]).ok();
    sandbox.cltrace(&["replay", TRACE, "-o", "outputs.html"]).ok();
    node(&sandbox, "kernels.js", &["drawn", "watch.html", "outputs.html"]);
}

/// The module finds the command through its package's metadata, which only an installed wheel has.
#[test]
fn the_python_module_gives_the_same_results_as_data() {
    let sandbox = tuning::with_kernel("", "if (i % 2) return;\nout[i] = in[i] + 0 * COST;");
    tuning::capture(&sandbox, &["-DCOST=4", "k,0,64,64"]);
    let script = text(repository("tests/readers/load_kernels.py"));
    sandbox
        .command(&[&python(), "-B", &script, env!("CARGO_BIN_EXE_cltrace"), TRACE])
        .env("PYTHONPATH", repository("python"))
        .ok();
}
