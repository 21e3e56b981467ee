//! Each way to install cltrace gives a tool that works outside the checkout.

// These take minutes of both cores, which would disturb the end-to-end tests, so they run apart.
#[allow(dead_code, unused_imports)]
#[path = "e2e/support/mod.rs"]
mod support;

use std::process::Command;
use std::sync::LazyLock;
use support::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The directory with the .deb and the tarball.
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
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    assert_eq!(summary["kernels"][0]["timed"], 7);
    let library = sandbox.command(&[cltrace, "lib-path"]).ok().stdout().trim_end().to_owned();
    assert!(sandbox.dump().of_type("process")[0]["modules"].to_string().contains(&library));
    library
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
    assert_eq!(complete(&["rep"]), "report replay\n");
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
fn cargo_install_from_git_brings_the_library() {
    let sandbox = Sandbox::on_mock();
    let (source, root) = (text(sandbox.path("source")), text(sandbox.path("root")));
    // The working tree as a commit, whether or not it has been committed.
    let git = |args: &[&str]| {
        let mut git = sandbox.command(&["git", "-c", "user.name=test", "-c", "user.email="]);
        git.env("GIT_DIR", &source).env("GIT_WORK_TREE", repository("")).args(args).ok();
    };
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--message", "test"]);

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["install", "--locked", "--git", &format!("file://{source}"), "cltrace"]);
    // Unoptimised, and with the dependencies kept for the next time.
    cargo.args(["--root", &root, "--debug", "--config", "profile.dev.opt-level=0"]);
    cargo
        .args(["--config", "profile.dev.debug=false", "--target-dir"])
        .arg(cache().join("install"));
    cargo.current_dir(sandbox.path("")).ok();

    let home = text(sandbox.path("cache"));
    let sandbox = sandbox.with("XDG_CACHE_HOME", &home);
    assert!(trace_with(&sandbox, &format!("{root}/bin/cltrace")).starts_with(&home));
}
