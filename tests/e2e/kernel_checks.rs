//! What `sanitize` finds within the kernels of tests/kernels, where comments give the right findings.

use crate::support::*;

fn argv(file: &str, options: &str) -> Vec<String> {
    let (folder, path) = (repository("tests/kernels"), repository("tests/kernels").join(file));
    let source = std::fs::read_to_string(&path).unwrap();
    let kernels = source
        .lines()
        .filter_map(|line| Some(line.strip_prefix("kernel void ")?.split('(').next()?.into()));
    [program("runs_kernels"), text(path), format!("-I {} {options}", text(folder))]
        .into_iter()
        .chain(kernels)
        .collect()
}

/// Each is a location, a rule and the beginning of a message.
fn expected(file: &str) -> Vec<String> {
    let source = std::fs::read_to_string(repository("tests/kernels").join(file)).unwrap();
    let comments = (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once(" // ")?.1)));
    comments.map(|(number, comment)| format!("program1.cl:{number} {comment}")).collect()
}

/// Returns what the program printed.
#[track_caller]
fn holds(sandbox: &Sandbox, file: &str, checks: &str, options: &str) -> String {
    let argv = argv(file, options);
    let command = ["sanitize", "-o", TRACE, "--checks", checks, "--"]
        .into_iter()
        .chain(argv.iter().map(String::as_str));
    let outcome = sandbox.cltrace(&command.collect::<Vec<_>>()).outcome();
    let findings = sandbox.findings().into_iter().filter(|it| it["kernel_location"].is_string());
    let mut found: Vec<_> = findings
        .map(|it| {
            let [location, rule, message] =
                ["kernel_location", "rule", "message"].map(|key| it[key].as_str().unwrap());
            format!(
                "{location} {rule}{}: {message}",
                if it["severity"] == "error" { "" } else { "?" }
            )
        })
        .collect();
    let mut missing = expected(file);
    let status = i32::from(!missing.is_empty());
    missing.retain(|wanted| {
        found.iter().position(|it| it.starts_with(wanted)).map(|at| found.remove(at)).is_none()
    });
    assert!(
        missing.is_empty() && found.is_empty(),
        "missing {missing:#?}\nunexpected {found:#?}\n{}",
        outcome.stderr()
    );
    assert_eq!(outcome.status(), status, "{}", outcome.stderr());
    outcome.stdout()
}

#[test]
fn accesses_are_held_to_the_objects_that_their_pointers_came_from() {
    holds(&Sandbox::on_pocl(), "bounds.cl", "default", "");
    holds(&Sandbox::on_intel(), "bounds.cl", "default", "-cl-std=CL2.0");
}

#[test]
fn barriers_that_only_some_work_items_reach_are_found() {
    holds(&Sandbox::on_pocl(), "barriers.cl", "default", "");
    holds(&Sandbox::on_intel(), "barriers.cl", "default", "");
}

#[test]
fn unwritten_bytes_and_races_are_found() {
    holds(&Sandbox::on_pocl(), "shadows.cl", "uninitialised,data-race", "");
    holds(&Sandbox::on_intel(), "shadows.cl", "all", "-cl-std=CL2.0");
}

#[test]
fn the_operation_that_makes_a_nan_or_is_undefined_is_found() {
    holds(&Sandbox::on_pocl(), "arithmetic.cl", "nan,undefined-arithmetic", "-cl-std=CL1.1");
    holds(&Sandbox::on_intel(), "arithmetic.cl", "all", "");
}

#[test]
fn correct_kernels_have_no_finding_and_the_same_results() {
    for (sandbox, checks) in
        [(Sandbox::on_pocl(), "default"), (Sandbox::on_pocl(), "all"), (Sandbox::on_intel(), "all")]
    {
        let plain = sandbox.command(&argv("correct.cl", "")).ok().stdout();
        assert_eq!(holds(&sandbox, "correct.cl", checks, ""), plain, "{checks}");
    }
}
