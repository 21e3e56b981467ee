//! `report`. The scenarios in tests/browser drive the page, and fail on any console message or request.

use crate::support::*;

#[track_caller]
pub fn drive(sandbox: &Sandbox, traces: &[&str], scenario: &str, argument: &str) {
    sandbox.cltrace(&[&["report", "-o", "page.html"], traces].concat()).ok();
    node(sandbox, "report.js", &[scenario, "page.html", argument]);
}

#[track_caller]
pub fn node(sandbox: &Sandbox, script: &str, args: &[&str]) {
    let script = text(repository("tests/browser").join(script));
    sandbox
        .command(&["node", &script])
        .args(args)
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env_remove("LD_PRELOAD")
        .ok();
}

#[test]
fn the_first_screen_answers_and_leads_to_the_timeline_and_the_source() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("steps"), "20"]).ok();
    drive(&sandbox, &[TRACE], "answers", "clEnqueueNDRangeKernel");
    drive(&sandbox, &[TRACE], "addressed", "");
    node(&sandbox, "firefox.js", &["page.html"]);
}

#[test]
fn the_timeline_zooms_and_selects_and_the_tables_sort() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("steps"), "20"]).ok();
    for scenario in ["zooms", "selects", "sorts"] {
        let line = marked("programs/steps.c", "launch");
        drive(&sandbox, &[TRACE], scenario, line.rsplit('/').next().unwrap());
    }
}

#[test]
fn a_finding_leads_to_the_call_in_which_the_program_crashed() {
    let sandbox = Sandbox::on_pocl();
    assert_eq!(sandbox.traced(&[&program("ends_by"), "segfault"]).outcome().status(), 139);
    drive(&sandbox, &[TRACE], "crashed", "");
}

#[test]
fn a_program_is_shown_with_its_build_log() {
    let sandbox = Sandbox::on_pocl();
    sandbox
        .traced(&[&compile("build_failed", &["rules/build_failed.c"], &["-lOpenCL"]), "source"])
        .outcome();
    drive(&sandbox, &[TRACE], "failedBuild", "");
}

#[test]
fn the_applications_text_stays_text() {
    let (sandbox, hostile) = (Sandbox::on_mock(), "<!--<img src=x onerror=alert(1)>@data@");
    sandbox.traced(&[&program("names_a_kernel"), &format!("</script>{hostile}")]).ok();
    sandbox.write(hostile, sandbox.read(TRACE));
    drive(&sandbox, &[hostile], "hostile", hostile);
}

#[test]
fn a_large_trace_gives_a_small_page_that_keeps_the_failure() {
    let source = format!(
        "#include {:?}\nint main(void) {{ set_up(0); mark_many(150000); clSetKernelArg(kernel, 0, 17, NULL); mark_many(150000); }}",
        repository("tests/programs/setup.h")
    );
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&compile_source("fails_midway", &source, &["-lOpenCL"])]).ok();
    drive(&sandbox, &[TRACE], "large", "300,008");
    assert!(sandbox.read("page.html").len() < 2 << 20);
    node(&sandbox, "firefox.js", &["page.html"]);
}

#[test]
fn ranks_sampling_and_losses_are_shown() {
    let sandbox = Sandbox::on_mock().with("CLTRACE_DEVICE_TIMING", "sampled");
    for rank in ["0", "1"] {
        sandbox
            .cltrace(&["run", "-o", "%r", "--", &program("steps"), "500"])
            .env("PMI_RANK", rank)
            .ok();
    }
    sandbox.write("1", [sandbox.read("1"), b"damage".into()].concat());
    let dump = sandbox.dump_with(&["1"]);
    drive(&sandbox, &["1", "0"], "job", dump.of_type("loss")[0]["reason"].as_str().unwrap());
    node(&sandbox, "firefox.js", &["page.html"]);
}

#[test]
fn an_empty_trace_says_so_and_no_trace_is_overwritten() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&["true"]).ok();
    drive(&sandbox, &[TRACE], "empty", "");
    sandbox.cltrace(&["report", TRACE, "-o", TRACE]).refuses(2, "it is a cltrace trace");
    sandbox.cltrace(&["report", "page.html", "-o", "other.html"]).refuses(2, "page.html");
}

/// Two processes, which seem to have run side by side.
#[test]
fn links_lead_where_they_say_and_figures_say_what_they_are() {
    let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_FAULTS", "crash,amd");
    sandbox.traced(&[&program("tangled")]).env("MOCK_FAULTS", "amd").ok();
    sandbox.cltrace(&["report", TRACE, "-o", "alone.html"]).ok();
    sandbox.cltrace(&["report", TRACE, "-o", "late.html", "--since", "1000s"]).ok();
    let twice = r#""$0"; "$0""#;
    assert_eq!(sandbox.traced(&["sh", "-c", twice, &program("tangled")]).outcome().status(), 139);
    sandbox.cltrace(&["report", TRACE, "-o", "page.html"]).ok();
    sandbox.cltrace(&["report", TRACE, "-o", "window.html", "--range", "step"]).ok();
    let lines = ["before the host's work", "after the host's work"]
        .map(|it| marked("programs/tangled.c", it).rsplit(':').next().unwrap().to_owned());
    node(&sandbox, "tangled.js", &["all", "page.html", &lines.join(",")]);
}

#[test]
fn a_long_wait_list_does_not_claim_to_know_which_untimed_commands_ended_last() {
    let sandbox =
        Sandbox::on_mock().with("MOCK_FAULTS", "amd").with("CLTRACE_DEVICE_TIMING", "off");
    sandbox.traced(&[&program("tangled")]).ok();
    sandbox.cltrace(&["report", TRACE, "-o", "page.html"]).ok();
    let data = page_data(&sandbox.read("page.html"));
    let slices = data[1]["slices"].as_array().unwrap();
    let wait = slices.iter().find(|it| it["name"] == "clWaitForEvents").unwrap();
    assert_eq!([&wait["unlisted"], &wait["unlisted_untimed"]], [0, 9]);
}

#[test]
fn a_command_waits_for_a_barrier_and_for_the_setting_of_a_user_event() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("held_back")]).ok();
    drive(&sandbox, &[TRACE], "waits", "");
}
