//! Passwords and tokens stay out of what people pass on.

use crate::support::*;

#[test]
fn secret_variables_are_not_recorded_and_secret_arguments_not_shown() {
    let sandbox = Sandbox::on_mock()
        .with("POCL_remote_token", "hidden1")
        .with("OCL_DB_PASS", "hidden2")
        .with("POCL_REMOTE0_PARAMETERS", "tcp://me:hidden3@server");
    let argv = [&program("platform_name")[..], "--token=hidden4", "--password", "hidden5", "-n=7"];
    sandbox.traced(&argv).ok();
    let recorded = sandbox.cltrace(&["dump", "--json", TRACE]).ok().stdout();
    assert!(recorded.contains("tcp://***@server") && recorded.contains("--token=hidden4"));
    assert!(!["hidden1", "hidden2", "hidden3"].iter().any(|it| recorded.contains(it)));
    sandbox.cltrace(&["report", "-o", "page.html", TRACE]).ok();
    let page = page_data(&sandbox.read("page.html"));
    assert!(!page.to_string().contains("hidden"));
    let shown = page[0]["command_line"].as_str().unwrap();
    assert!(shown.ends_with(r#""--token=***" --password "***" -n=7"#), "{shown}");
    let screen = sandbox.cltrace(&["top", "--once", TRACE]).ok().stdout();
    assert!(
        screen.lines().next().unwrap().ends_with(shown) && !screen.contains("hidden"),
        "{screen}"
    );
}
