//! `info`, `doctor` and the tracer's log.

use crate::support::*;
use serde_json::{Value, json};

/// PoCL, the mock driver, and a driver that is gone.
fn with_three_drivers() -> Sandbox {
    let sandbox = Sandbox::on_pocl();
    sandbox.write("vendors/a-mock.icd", mock_driver() + "\n");
    sandbox.write("vendors/b-gone.icd", "/absent/libgone.so\n");
    sandbox.write("vendors/c-pocl.icd", std::fs::read("/etc/OpenCL/vendors/pocl.icd").unwrap());
    sandbox.with("OCL_ICD_VENDORS", "vendors")
}

fn info(sandbox: &Sandbox, args: &[&str]) -> Value {
    serde_json::from_slice(&sandbox.cltrace(&[&["info", "--json"], args].concat()).ok().0.stdout)
        .unwrap()
}

/// Each finding as one line. Asserts that what is wrong has a remedy, and that errors give the status.
fn doctor(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let outcome = sandbox.cltrace(&[&["doctor", "--json"], args].concat()).outcome();
    let report: Value = serde_json::from_slice(&outcome.0.stdout).unwrap();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|it| (it["severity"] == "ok") == it["remedy"].is_null()));
    assert_eq!(outcome.status() == 1, findings.iter().any(|it| it["severity"] == "error"));
    let line = |it: &Value| {
        ["severity", "message", "remedy"].map(|key| it[key].as_str().unwrap_or("")).join(": ")
    };
    findings.iter().map(line).collect()
}

#[track_caller]
fn assert_has(findings: &[String], words: &[&str]) {
    let has_all = |finding: &String| words.iter().all(|word| finding.contains(word));
    assert!(findings.iter().any(has_all), "{words:?} is not in {findings:#?}");
}

#[test]
fn platforms_that_crash_and_hang_are_named_beside_one_that_works() {
    let sandbox =
        with_three_drivers().with("MOCK_PLATFORMS", "2").with("MOCK_FAULTS", "bad-queries");
    let report = info(&sandbox, &["--timeout", "5s"]);
    let platforms = report["platforms"].as_array().unwrap();
    assert_eq!(
        platforms.iter().map(|it| json!([it["name"], it["problem"]])).collect::<Value>(),
        json!([
            ["mock 0", "crashed with SIGSEGV in clGetDeviceInfo(CL_DEVICE_NAME)"],
            ["mock 1", "hung for 5s in clGetDeviceInfo(CL_DEVICE_NAME)"],
            ["Portable Computing Language", null]
        ])
    );
    assert!(report["icds"][1]["problem"].as_str().unwrap().contains("libgone.so"));
    let findings = doctor(&sandbox.with("MOCK_PLATFORMS", "1"), &[]);
    assert_has(&findings, &["error", "mock 0", "SIGSEGV"]);
    assert_has(&findings, &["error", "b-gone.icd", "remove the file"]);
    assert_has(&findings, &["ok", "Portable Computing Language", "1 device"]);
}

#[test]
fn the_answers_are_those_of_clinfo() {
    let sandbox = Sandbox::on_pocl();
    let (report, raw) = (info(&sandbox, &[]), sandbox.command(&["clinfo", "--raw"]).ok().stdout());
    let device = &report["platforms"][0]["devices"][0];
    for key in ["NAME", "VERSION", "MAX_COMPUTE_UNITS", "MAX_WORK_GROUP_SIZE", "LOCAL_MEM_SIZE"] {
        let key = format!("CL_DEVICE_{key}");
        let theirs = raw.lines().find_map(|line| line.split_once(&format!("{key} "))).unwrap().1;
        assert_eq!(device["properties"][&key].to_string().trim_matches('"'), theirs.trim());
    }
    assert!(sandbox.cltrace(&["info"]).ok().stdout().contains(device["name"].as_str().unwrap()));
}

#[test]
fn an_old_platform_is_asked_nothing_new() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "new-questions");
    assert!(info(&sandbox, &[])["platforms"][0]["problem"].as_str().unwrap().contains("SIGABRT"));
    let platform = &info(&sandbox.with("MOCK_VERSION", "1.1"), &[])["platforms"][0];
    assert_eq!(
        json!([platform["problem"], platform["devices"][0]["name"]]),
        json!([null, "mock device"])
    );
}

#[test]
fn doctor_says_which_loader_a_program_gets_and_what_it_lacks() {
    let (sandbox, (small, directory)) = (Sandbox::on_pocl(), loader("libOpenCL.so.1", "small"));
    let steps = program("steps");
    let findings = doctor(&sandbox, &["--", &steps]);
    assert!(findings.iter().all(|it| !it.starts_with("error")), "{findings:#?}");
    assert_has(&findings, &["the program gets", "ld.so.cache"]);
    assert_has(&findings, &["steps can be traced"]);

    let rpath = format!("-Wl,--disable-new-dtags,-rpath,{directory}");
    let bound = compile("bound", &["programs/steps.c"], &["-lOpenCL", &rpath]);
    let findings = doctor(&sandbox, &["--", &bound]);
    assert_has(&findings, &[&small, "RPATH"]);
    assert_has(&findings, &["error", "clCreateContext", "--enable-new-dtags"]);

    let findings = doctor(&sandbox.with("LD_LIBRARY_PATH", &directory), &["--", &steps]);
    assert_has(&findings, &[&small, "because of LD_LIBRARY_PATH"]);
    assert_has(&findings, &["warning", "other loaders"]);
}

#[test]
fn doctor_finds_what_cannot_be_run_or_traced() {
    let sandbox = Sandbox::on_mock();
    let fixed = compile_source("fixed", "int main(void) { return 0; }", &["-static"]);
    assert_has(&doctor(&sandbox, &["--", &fixed]), &["error", "static"]);
    assert_has(&doctor(&sandbox, &["--", "absent"]), &["error", "not found"]);
    sandbox.write("script", "#!/bin/sh\r\n");
    assert_has(&doctor(&sandbox, &["--", "./script"]), &["error", "CRLF"]);
}

#[test]
fn doctor_finds_a_display_that_hides_a_device_and_an_icd_file_with_crlf() {
    let sandbox =
        Sandbox::on_mock().with("MOCK_FAULTS", "needs-local-display").with("DISPLAY", ":0");
    assert_has(&doctor(&sandbox, &[]), &["ok", "hides no device"]);
    let sandbox = sandbox.with("DISPLAY", "localhost:10.0");
    assert_has(&doctor(&sandbox, &[]), &["error", "hides 1 device", "unset DISPLAY"]);

    sandbox.write("vendors/mock.icd", format!("\u{feff}{}\r\n\r\n", mock_driver()));
    let sandbox = sandbox.with("OCL_ICD_VENDORS", "vendors").with("DISPLAY", "");
    assert_eq!(info(&sandbox, &[])["platforms"][0]["name"], "mock 0");
    assert_has(&doctor(&sandbox, &[]), &["error", "mock.icd", "write it anew"]);
}

#[test]
fn doctor_finds_a_device_file_that_is_closed_to_the_user() {
    let sandbox = Sandbox::on_mock();
    sandbox.write("dev/kfd", "");
    sandbox.command(&["chmod", "000", &sandbox.write("dev/dri/renderD128", "")]).ok();
    // In a user namespace of its own, root has no privilege either.
    let outcome =
        sandbox.command(&["unshare", "--user", CLTRACE, "doctor", "--dev", "dev"]).outcome();
    assert!(
        outcome.stdout().contains("you may not read and write dev/dri/renderD128"),
        "{}",
        outcome.stderr()
    );
    assert!(!outcome.stdout().contains("kfd"));
}

#[test]
fn the_log_names_the_loader_and_leaves_the_output_alone() {
    let sandbox = Sandbox::on_mock().with("CLTRACE_LOG", "log");
    let outcome = sandbox.preloaded(&[&program("steps"), "1"]).ok();
    assert_eq!((outcome.stdout(), outcome.stderr()), ("1\n".into(), String::new()));
    let log = String::from_utf8(sandbox.read("log")).unwrap();
    assert!(log.contains("libOpenCL.so.1") && log.contains(TRACE), "{log}");
}
