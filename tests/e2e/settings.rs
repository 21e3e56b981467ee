//! Settings, arguments and variables, from the environment and from files.

use crate::launching::echoed;
use crate::support::*;

/// A text as different editors save it.
fn as_saved(text: &str) -> [Vec<u8>; 5] {
    let windows = text.replace('\n', "\r\n");
    [
        text.into(),
        text.trim_end().into(),
        format!("\u{feff}{windows}").into(),
        format!("\n{}\n \n", text.replace('\n', "\n\n")).into(),
        format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ]
}

#[test]
fn files_give_the_same_result_however_they_were_saved() {
    let (sandbox, app) = (Sandbox::on_mock(), program("echoes"));
    let saved = [
        "a b\n# \"é\"\n",
        "# note\nA=x y\nexport B=\"é\"\n",
        "# note\noutput = 't.cltrace'\nrecord-env = ['A', 'B']\n",
    ];
    let [args, env, config] = saved.map(as_saved);
    for ((args, env), config) in args.iter().zip(env).zip(config) {
        let files = [
            sandbox.write("args", args),
            sandbox.write("env", env),
            sandbox.write("config", config),
        ];
        let flags =
            ["run", "--args-file", &files[0], "--env-file", &files[1], "--config", &files[2]];
        let outcome = sandbox.cltrace(&flags).args(["--", &app, "first"]).ok();
        assert_eq!(echoed(&outcome).0, ["first", "a b", "# \"é\""].map(str::as_bytes));
        let dump = sandbox.dump();
        let env = &dump.of_type("process")[0]["env"];
        assert_eq!((&env["A"], &env["B"]), (&"x y".into(), &"é".into()));
    }
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let (sandbox, app) = (Sandbox::on_mock().with("CLTRACE_CONFIG", "config"), program("echoes"));
    sandbox.write("config", "output = 'from-file'");
    sandbox.cltrace(&["run", "-o", "from-flag", &app]).env("CLTRACE_OUTPUT", "unused").ok();
    sandbox.cltrace(&["run", &app]).env("CLTRACE_OUTPUT", "from-variable").ok();
    assert_eq!(sandbox.files(), ["config", "from-flag", "from-variable"]);
    sandbox.preloaded(&[&app]).env_remove("CLTRACE_OUTPUT").ok();
    for name in ["from-flag", "from-variable", "from-file"] {
        assert_eq!(sandbox.dump_with(&[name]).functions(), ["clGetPlatformIDs"]);
    }
}

#[test]
fn a_setting_may_be_longer_than_any_variable() {
    let sandbox = Sandbox::on_mock().with("WANTED", "yes");
    sandbox.write("config", format!("record-env = '{}WANTED'", "SOME_OTHER_NAME,".repeat(100_000)));
    sandbox.cltrace(&["run", "--config", "config", "-o", TRACE, &program("echoes")]).ok();
    assert_eq!(sandbox.dump().of_type("process")[0]["env"]["WANTED"], "yes");
}

#[test]
fn only_opencl_variables_are_recorded_unless_asked() {
    let sandbox = Sandbox::on_mock()
        .with("POCL_DEBUG", "0")
        .with("MY_PASSWORD", "hunter2")
        .with("POCL_TOKEN", "hunter2");
    sandbox.traced(&[&program("echoes")]).ok();
    let text = sandbox.cltrace(&["dump", "--json", TRACE]).ok().stdout();
    assert!(text.contains("POCL_DEBUG") && !text.contains("hunter2"));
    sandbox.traced(&[&program("echoes")]).env("CLTRACE_RECORD_ENV", "HOME, MY_*").ok();
    assert_eq!(sandbox.dump().of_type("process")[0]["env"]["MY_PASSWORD"], "hunter2");
}

#[test]
fn values_and_keys_may_have_any_letter_case() {
    let (sandbox, app) = (Sandbox::on_mock(), program("steps"));
    sandbox.write("config", "Stop_After = 'Never'\nKEEP-LAST = '8mib'\nstart-after = '0S'");
    let sandbox = sandbox
        .with("CLTRACE_CONFIG", "config")
        .with("CLTRACE_STACKS", "True")
        .with("CLTRACE_DEVICE_TIMING", "OFF")
        .with("CLTRACE_FUNCTIONS", "!CLSETKERNEL*");
    for launch in [Sandbox::traced, Sandbox::preloaded] {
        launch(&sandbox, &[&app, "1"]).ok();
        let dump = sandbox.dump();
        assert!(dump.of_type("command").iter().all(|command| command["start_ns"].is_null()));
        assert!(dump.calls("clSetKernelArg").is_empty());
        dump.call("clEnqueueNDRangeKernel");
    }
    sandbox.cltrace(&["run", "--device-timing", "Sampled", "--nv-verbose=NO", "true"]).ok();
    sandbox.cltrace(&["run", "--device-timing", "Some", "true"]).refuses(2, "cannot be \"Some\"");
    sandbox.cltrace(&["convert", TRACE, "-o", "-", "--to", "CSV", "--table", "Calls"]).ok();
}
