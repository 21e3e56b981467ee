//! Lines of Python. tests/pythons.sh runs the ignored test, with the interpreters of conda-forge.

use crate::support::*;
use serde_json::{Value, json};

const DEBIANS: &str = "/usr/bin/python3";

fn script() -> String {
    text(repository("tests/programs/lines.py"))
}

fn finishes(sandbox: &Sandbox) -> Vec<Value> {
    let dump = sandbox.dump();
    let calls = dump.assert_whole().of_type("call").into_iter();
    calls.filter(|it| it["function"] == "clFinish").cloned().collect()
}

/// The trace has each call where the interpreter itself says that it is.
fn assert_lines(interpreter: &[&str]) {
    for stacks in ["off", "on"] {
        let sandbox = Sandbox::on_mock().with("CLTRACE_STACKS", stacks).with("PYTHONUTF8", "1");
        let expected = sandbox.traced(&[interpreter, &[&script()]].concat()).ok().stdout();
        let calls = finishes(&sandbox);
        let place = |it: &Value| {
            ["location", "caller"].map(|key| it[key].as_str().unwrap_or("?")).join(" ")
        };
        let found: Vec<_> = calls.iter().map(place).collect();
        assert_eq!(found, Vec::from_iter(expected.lines()), "{interpreter:?}");
        assert_eq!(found.len(), 434);
        assert!(calls[0]["module_offset"].as_str().unwrap().starts_with("libffi"));
        assert_eq!(calls[0]["stack"].is_array(), stacks == "on");
    }
}

fn embedding(config: &str) -> String {
    let flags = std::process::Command::new(config)
        .args(["--includes", "--ldflags", "--embed"])
        .ok()
        .stdout();
    let paths = flags.split_whitespace().filter_map(|it| it.strip_prefix("-L"));
    let paths: Vec<_> = paths.map(|path| format!("-Wl,-rpath,{path}")).collect();
    let flags: Vec<_> = flags.split_whitespace().chain(paths.iter().map(String::as_str)).collect();
    compile("embeds_python", &["programs/embeds_python.c"], &flags)
}

#[test]
fn debians_python_gives_its_lines_whether_it_is_static_or_shared() {
    assert_lines(&[DEBIANS]);
    assert_lines(&[&embedding("/usr/bin/python3-config")]);
}

#[test]
fn code_in_a_string_is_the_users_only_if_the_interpreter_got_it_with_dash_c() {
    let sandbox = Sandbox::on_mock();
    let call = "import ctypes; ctypes.CDLL('libOpenCL.so.1').clFinish(None)";
    let script = sandbox.write("evaluates.py", format!("\nexec({call:?})"));
    for (argv, line) in [
        (&["-X", "utf8", "-uc", call][..], "<string>:1"),
        (&["-u", &script, "-c", "settings"], "evaluates.py:2"),
        (&["-m", "evaluates", "-c"], "evaluates.py:2"),
    ] {
        sandbox.traced(&[&[DEBIANS], argv].concat()).ok();
        assert!(finishes(&sandbox)[0]["location"].as_str().unwrap().ends_with(line), "{argv:?}");
    }
}

const FINISH: &str =
    "import ctypes\ndef finish():\n ctypes.CDLL('libOpenCL.so.1').clFinish(None)\n";

/// The last part of the location of each `clFinish` that this script makes.
fn lines_of(sandbox: &Sandbox, script: &str) -> Vec<String> {
    sandbox.traced(&[DEBIANS, script]).ok();
    let last = |it: &Value| it["location"].as_str().unwrap().rsplit('/').next().unwrap().into();
    finishes(sandbox).iter().map(last).collect()
}

#[test]
fn what_an_installer_has_listed_is_a_library_wherever_it_is() {
    let sandbox = Sandbox::on_mock();
    for directory in ["deps/pack/inner", "deps/pack-1.0.dist-info"] {
        std::fs::create_dir_all(sandbox.path(directory)).unwrap();
    }
    for module in ["pack/inner/deep.py", "single.py", "mine.py"] {
        sandbox.write(&format!("deps/{module}"), FINISH);
    }
    let record = "pack/inner/deep.py,sha256=a,70\r\n\"single.py\",,\r\n";
    sandbox.write("deps/pack-1.0.dist-info/RECORD", record);
    let calls =
        "import pack.inner.deep as a, single, mine\na.finish()\nsingle.finish()\nmine.finish()";
    let script = sandbox.write("deps/main.py", calls);
    assert_eq!(lines_of(&sandbox, &script), ["main.py:2", "main.py:3", "mine.py:3"]);
}

#[test]
fn the_launcher_of_an_installed_command_is_not_the_users_code() {
    let sandbox = Sandbox::on_mock();
    std::fs::create_dir(sandbox.path("site-packages")).unwrap();
    sandbox.write("site-packages/tool.py", FINISH);
    let sandbox = sandbox.with("PYTHONPATH", "site-packages");
    for (rename, line) in
        [("sys.argv[0] = sys.argv[0].removesuffix('.exe')", "tool.py:3"), ("", "command:3")]
    {
        let script = format!("import sys, tool\n{rename}\nsys.exit(tool.finish())\n");
        assert_eq!(lines_of(&sandbox, &sandbox.write("command", script)), [line]);
    }
}

#[test]
fn the_body_of_a_timed_cell_is_the_users_code() {
    let sandbox = Sandbox::on_mock();
    let names = ["<timed exec>", "<timed eval>", "<magic-timeit>", "<generated>"];
    let script =
        format!("for name in {names:?}:\n exec(compile({FINISH:?} + 'finish()', name, 'exec'))");
    assert_eq!(
        lines_of(&sandbox, &sandbox.write("cell.py", script)),
        ["<timed exec>:3", "<timed eval>:3", "<magic-timeit>:3", "cell.py:2"]
    );
}

#[test]
#[ignore = "it needs the interpreters that tests/pythons.sh installs"]
fn each_release_gives_its_lines_and_an_unknown_build_a_caveat() {
    let prefix = |name: &str| text(repository("target/pythons").join(name));
    for minor in 9..=15 {
        assert_lines(&[&format!("{}/bin/python", prefix(&format!("3.{minor}")))]);
    }
    // conda-forge's 3.15 has no shared library.
    for minor in 9..=14 {
        let prefix = prefix(&format!("3.{minor}"));
        let (shared, home) =
            (embedding(&format!("{prefix}/bin/python3-config")), format!("PYTHONHOME={prefix}"));
        assert_lines(&["env", &home, &shared]);
    }
    let sandbox = Sandbox::on_mock().with("PYTHONUTF8", "1");
    sandbox.traced(&[&format!("{}/bin/python", prefix("free")), &script()]).ok();
    let dump = sandbox.dump();
    let calls = dump.of_type("call");
    assert!(calls.len() > 110 && calls.iter().all(|it| it["location"].is_null()));
    assert_eq!(sandbox.summary()["caveats"].to_string().matches("gives no lines").count(), 1);
}

#[test]
fn stacks_have_pythons_frames_and_fold_those_of_libraries() {
    let sandbox = Sandbox::on_mock().with("CLTRACE_STACKS", "on").with("PYTHONUTF8", "1");
    sandbox.traced(&[DEBIANS, &script()]).ok();
    let stack = finishes(&sandbox).pop().unwrap()["stack"].as_array().unwrap().clone();
    let functions = stack.iter().filter(|it| it["module"].is_null()).map(|it| &it["function"]);
    assert_eq!(json!(Vec::from_iter(functions)), json!(["deepest", "inner", "outer", "<module>"]));
    assert!(stack.len() < 12, "{stack:?}");
    let shown = sandbox.cltrace(&["dump", "--locations", TRACE]).ok().stdout();
    assert!(shown.contains("from 3 frames in Python's libraries"), "{shown}");
}

#[test]
fn a_setting_turns_the_lines_off() {
    let sandbox = Sandbox::on_mock().with("CLTRACE_NO_PYTHON_LINES", "1").with("PYTHONUTF8", "1");
    sandbox.traced(&[DEBIANS, &script()]).ok();
    assert!(finishes(&sandbox).iter().all(|it| it["location"].is_null()));
}

#[test]
fn the_costliest_line_of_a_pyopencl_script_comes_first_and_is_quoted() {
    let sandbox = Sandbox::on_pocl();
    let lines = [
        "import numpy, pyopencl, pyopencl.array",
        "queue = pyopencl.CommandQueue(pyopencl.create_some_context(False))",
        "small, big = [pyopencl.array.empty(queue, n, numpy.float32) for n in (8, 8_000_000)]",
        "for _ in range(20):",
        "    small + small",
        "    big + big",
        "    queue.finish()",
    ];
    let script = sandbox.write("sums.py", lines.join("\n"));
    sandbox.traced(&[&python(), &script]).ok();
    let summary = sandbox.summary();
    let rows = summary["lines"].as_array().unwrap().iter();
    let costliest = rows.max_by_key(|it| number(&it["device_ns"])).unwrap();
    assert_eq!(costliest["location"], format!("{script}:6"));
    assert!(sandbox.cltrace(&["summary", TRACE]).ok().stdout().contains("big + big"));
}
