//! Each way to install cltrace gives a tool that works outside the checkout, and a function that is
//! added to the table before the build reaches every reader.

// These take minutes of both cores, which would disturb the end-to-end tests, so they run apart.
#[allow(dead_code, unused_imports)]
#[path = "e2e/support/mod.rs"]
mod support;

use serde_json::{Value, json};
use std::process::Command;
use std::sync::LazyLock;
use support::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The directory with the .deb, the tarball and the wheel.
static PACKAGES: LazyLock<String> = LazyLock::new(|| {
    let directory = text(cache().join("packages"));
    let _ = std::fs::remove_dir_all(&directory);
    Command::new(repository("scripts/package.sh")).args([&directory, CLTRACE]).ok();
    directory
});

/// Traces a program with the binary at this path. Returns the library that was in the program.
fn trace_with(sandbox: &Sandbox, cltrace: &str) -> String {
    let app = program("launches");
    sandbox.command(&[cltrace, "run", "-o", TRACE, "--", &app, "7", "1", "0"]).ok();
    let summary = sandbox.command(&[cltrace, "summary", "--json", TRACE]).ok().stdout();
    let summary: Value = serde_json::from_str(&summary).unwrap();
    assert_eq!(summary["kernels"][0]["timed"], 7);
    let library = sandbox.command(&[cltrace, "lib-path"]).ok().stdout().trim_end().to_owned();
    assert!(sandbox.dump().of_type("process")[0]["modules"].to_string().contains(&library));
    library
}

/// The commands that look inside kernels need nothing but the binary at this path.
fn look_inside_a_kernel(cltrace: &str) {
    let (sandbox, app) = (Sandbox::on_pocl(), program("sanitized"));
    let run = |args: &[&str]| sandbox.command(&[&[cltrace], args].concat());
    let outcome = run(&["sanitize", "-o", TRACE, "--", &app, "steps", "1"]).outcome();
    assert_eq!(outcome.says("writes to[64], of 64").status(), 1);
    run(&["run", "--capture", "shift", "-o", TRACE, "--", &app, "steps", "0"]).ok();
    let json =
        |args: &[&str]| serde_json::from_str::<Value>(&run(args).outcome().stdout()).unwrap();
    assert_eq!(
        json(&["profile", TRACE, "--as", "sm_90", "--json"])["launches"][0]["kernel"],
        "shift"
    );
    assert_eq!(json(&["tune", TRACE, "--local", "64", "--json"])["best"]["verdict"], "equal");
}

#[test]
fn the_tarball_works_where_it_is_unpacked() {
    let (sandbox, name) = (Sandbox::on_mock(), format!("cltrace-{VERSION}-x86_64-linux"));
    sandbox.command(&["tar", "-xf", &format!("{}/{name}.tar.gz", *PACKAGES)]).ok();
    let path = |file: &str| text(sandbox.path(&format!("{name}/{file}")));
    assert_eq!(trace_with(&sandbox, &path("bin/cltrace")), path("lib/libcltrace.so"));
    assert_eq!(
        std::fs::read(path("include/cltrace.h")).unwrap(),
        std::fs::read(repository("include/cltrace.h")).unwrap()
    );

    let licences = std::fs::read_to_string(path("share/doc/cltrace/copyright")).unwrap();
    assert!(licences.contains("\nparquet ") && licences.contains("TERMS AND CONDITIONS FOR USE"));

    let page =
        sandbox.command(&["man", "--warnings", "-M", &path("share/man"), "cltrace-run"]).ok();
    assert!(page.stdout().contains("--device-timing") && page.stderr().is_empty());

    let completions = path("share/bash-completion/completions/cltrace");
    let complete = |words: &[&str]| {
        let script = r#". "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _cltrace cltrace "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
        let argv = [&["bash", "-c", script, &completions, "cltrace"], words].concat();
        sandbox.command(&argv).ok().stdout()
    };
    assert_eq!(complete(&["repo"]), "report\n");
    assert_eq!(complete(&["run", "--device-timing", "s"]), "sampled\n");
    for file in
        ["share/zsh/site-functions/_cltrace", "share/fish/vendor_completions.d/cltrace.fish"]
    {
        assert!(std::fs::read_to_string(path(file)).unwrap().contains("keep-last"), "{file}");
    }
}

#[test]
fn the_deb_installs_works_and_leaves_nothing_behind() {
    let sandbox = Sandbox::on_mock();
    // A root of its own, whose database has the packages of this machine.
    sandbox.write("root/var/lib/dpkg/status", std::fs::read("/var/lib/dpkg/status").unwrap());
    let root = format!("--root={}", text(sandbox.path("root")));
    let dpkg = |args: &[&str]| {
        let common = ["unshare", "-r", "dpkg", &root, "--log=dpkg.log", "--no-triggers"];
        sandbox.command(&[&common, args].concat()).ok()
    };
    dpkg(&["--install", &format!("{}/cltrace_{VERSION}_amd64.deb", *PACKAGES)]);
    let path = |file: &str| text(sandbox.path(&format!("root/usr/{file}")));
    assert_eq!(trace_with(&sandbox, &path("bin/cltrace")), path("lib/libcltrace.so"));
    look_inside_a_kernel(&path("bin/cltrace"));
    for file in [
        "include/cltrace.h",
        "share/man/man1/cltrace.1.gz",
        "share/zsh/vendor-completions/_cltrace",
    ] {
        assert!(std::fs::exists(path(file)).unwrap(), "{file}");
    }

    // The dynamic linker looks in /usr/lib by itself.
    let mut by_name = sandbox.recording(&[&program("marks"), "3"]);
    by_name.env("LD_PRELOAD", "libcltrace.so").env("LD_LIBRARY_PATH", path("lib")).ok();
    sandbox.dump().assert_whole().assert_marks(3);

    dpkg(&["--purge", "cltrace"]);
    assert!(!std::fs::exists(path("")).unwrap());
}

#[test]
fn the_wheel_gives_the_command_and_the_module_in_a_fresh_environment() {
    let sandbox = Sandbox::on_pocl();
    let path = |file: &str| text(sandbox.path(&format!("venv/bin/{file}")));
    sandbox.command(&["/usr/bin/python3", "-m", "venv", "venv"]).ok();
    let wheel = glob::glob(&format!("{}/cltrace-{VERSION}-*manylinux*.whl", *PACKAGES)).unwrap();
    Command::new(path("pip"))
        .args(["install", "pyopencl", "mako", "--constraint"])
        .arg(repository("tests/requirements.txt"))
        .args(wheel.map(Result::unwrap))
        .ok();
    let script = text(repository("tests/programs/uses_the_module.py"));
    sandbox.command(&[&path("python"), &script]).ok();
    look_inside_a_kernel(&path("cltrace"));
    sandbox.command(&[&*path("cltrace"), "run", "-o", TRACE, "--", &path("python"), &script]).ok();
    sandbox
        .command(&[&*path("python"), &text(repository("tests/readers/load_trace.py")), TRACE])
        .ok();

    let wheel = glob::glob(&format!("{}/cltrace-{VERSION}-*manylinux*.whl", *PACKAGES)).unwrap();
    let install = [&*path("pip"), "install", "--no-deps", "--target", "site"];
    sandbox.command(&install).args(wheel.map(Result::unwrap)).ok();
    let load = "import cltrace, sys; print(cltrace.load(sys.argv[1]).summary()['processes'])";
    let mut python = sandbox.command(&["/usr/bin/python3", "-c", load, TRACE]);
    assert_eq!(python.env("PYTHONPATH", "site").ok().stdout(), "1\n");
}

/// The entry that docs/architecture.md gives as its example of a new function.
fn example_function() -> String {
    let manual = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let section = manual.split_once("### A function\n").unwrap().1;
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1.into()
}

/// The binary that `cargo install` builds from the working tree, with one more entry in the table.
static INSTALLED: LazyLock<String> = LazyLock::new(|| {
    let (sandbox, root) = (Sandbox::on_mock(), text(cache().join("installed")));
    let source = text(sandbox.path("source"));
    let git = |args: &[&str]| {
        let mut git = sandbox.command(&["git", "-c", "user.name=test", "-c", "user.email="]);
        git.env("GIT_DIR", &source).env("GIT_WORK_TREE", repository("")).args(args).ok().stdout()
    };
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    let family = "collector/src/api/table/buffer.rs";
    let entries = std::fs::read_to_string(repository(family)).unwrap();
    let entries =
        format!("{}{}}}", entries.trim_end().strip_suffix('}').unwrap(), example_function());
    let blob = git(&["hash-object", "-w", &sandbox.write("family.rs", entries)]);
    git(&["update-index", "--cacheinfo", "100644", blob.trim(), family]);
    git(&["commit", "--quiet", "--message", "test"]);

    // Cargo would take the project's crates from an earlier checkout for up to date.
    let target = text(cache().join("install"));
    let fingerprints = glob::glob(&format!("{target}/**/.fingerprint/cltrace-*")).unwrap();
    for fingerprint in Vec::from_iter(fingerprints) {
        std::fs::remove_dir_all(fingerprint.unwrap()).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["install", "--force", "--locked", "--git", &format!("file://{source}"), "cltrace"]);
    // Unoptimised, the embedded library too, and with the dependencies kept for the next time.
    cargo.args(["--root", &root, "--debug", "--config", "profile.dev.opt-level=0"]);
    cargo.args(["--config", "profile.dev.debug=false", "--target-dir", &target]);
    cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    cargo.current_dir(sandbox.path("")).ok();
    format!("{root}/bin/cltrace")
});

#[test]
fn cargo_install_from_git_brings_the_library() {
    let sandbox = Sandbox::on_mock();
    let home = text(sandbox.path("cache"));
    let sandbox = sandbox.with("XDG_CACHE_HOME", &home);
    assert!(trace_with(&sandbox, &INSTALLED).starts_with(&home));
}

#[test]
fn a_new_transfer_function_needs_nothing_but_its_entry_in_the_table() {
    let sandbox = Sandbox::on_mock();
    let cltrace =
        |args: &[&str]| sandbox.command(&[&[INSTALLED.as_str()], args].concat()).outcome();
    let json =
        |reader| serde_json::from_str::<Value>(&cltrace(&[reader, "--json", TRACE]).stdout());
    let app = program("writes_tiles");
    assert_eq!(cltrace(&["run", "-o", TRACE, "--hash-transfers", "--", &app]).status(), 0);

    let dump = Dump::parse(&cltrace(&["dump", "--json", TRACE]));
    let calls = dump.assert_whole().of_type("call");
    let call = calls.iter().find(|it| it["function"] == "clEnqueueWriteTileMOCK").unwrap();
    assert_eq!(json!([call["args"]["target"], call["args"]["at"]]), json!(["buffer#1", 1000]));
    let command = dump.of_type("command")[0];
    assert_eq!(
        json!(["command", "direction", "bytes"].map(|key| &command[key])),
        json!(["CL_COMMAND_WRITE_TILE_MOCK", "host to device", 100_000])
    );

    let summary = json("summary").unwrap();
    assert_eq!(
        json!(["direction", "timed", "bytes"].map(|key| &summary["transfers"][0][key])),
        json!(["host to device", 3, 200_010])
    );
    assert_eq!(summary["waiting"]["count"], 5);

    // The first read ends at the byte before the tile. The repeat shows only in the hashes.
    let findings = json("check").unwrap()["findings"].as_array().unwrap().clone();
    for (rule, line) in
        [("redundant-transfer", "again"), ("queue-race", "race"), ("use-after-release", "released")]
    {
        let places = findings.iter().filter(|it| it["rule"] == rule).map(|it| &it["location"]);
        assert_eq!(Vec::from_iter(places), [&marked("programs/writes_tiles.c", line)], "{rule}");
    }

    assert_eq!(cltrace(&["report", TRACE, "-o", "t.html"]).status(), 0);
    assert!(page_data(&sandbox.read("t.html")).to_string().contains("write tile mock"));
    for (file, words) in [
        ("t.json", "write tile mock"),
        ("t.pftrace", "write tile mock"),
        ("t.csv", "CL_COMMAND_WRITE_TILE_MOCK"),
        ("t.sqlite", "CL_COMMAND_WRITE_TILE_MOCK"),
    ] {
        assert_eq!(cltrace(&["convert", TRACE, "-o", file]).status(), 0);
        assert!(String::from_utf8_lossy(&sandbox.read(file)).contains(words), "{file}");
    }
}
