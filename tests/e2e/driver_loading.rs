//! A driver that loads alone, and not beside an application's own libraries.

use crate::support::*;
use serde_json::Value;

const REASON: &str = "version `NEW' not found (required by";

/// A library whose symbols have the version `name`, and its directory.
fn runtime(name: &str) -> (String, String) {
    let script = cache().join(format!("runtime-{name}.map"));
    let draft = tempfile::NamedTempFile::new_in(cache()).unwrap();
    std::fs::write(&draft, format!("{name} {{ *; }};")).unwrap();
    draft.persist(&script).unwrap();
    let flags = format!("-Wl,-soname,libruntime.so.1,--version-script,{}", text(script));
    let path = compile("libruntime.so.1", &["mock/runtime.c"], &["-shared", "-fPIC", &flags]);
    let directory = path.rsplit_once('/').unwrap().0.into();
    (path, directory)
}

/// Its only driver has the new library in its own search path.
fn sandbox() -> Sandbox {
    let (new, directory) = runtime("NEW");
    let sources = [&MOCK_SOURCES[..], &["mock/runtime.c"]].concat();
    let search = format!("-Wl,--enable-new-dtags,-rpath,{directory}");
    let driver = compile(
        "libpicky.so",
        &sources,
        &["-shared", "-fPIC", "-fvisibility=hidden", "-DUSER", &new, &search],
    );
    let sandbox = Sandbox::on_pocl();
    sandbox.write("vendors/picky.icd", driver + "\n");
    sandbox.with("OCL_ICD_VENDORS", "vendors")
}

fn failures(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.findings().into_iter().filter(|it| it["rule"] == "driver-not-loaded").collect()
}

#[test]
fn run_and_check_give_the_linkers_reason_and_a_remedy_that_works() {
    let (sandbox, app, (new, directory)) = (sandbox(), program("opens_then_lists"), runtime("NEW"));
    let old = sandbox.write("odd: name/libruntime.so.1", std::fs::read(runtime("OLD").0).unwrap());
    assert_eq!(sandbox.preloaded(&[&app, &old]).ok().stdout(), "0\n");
    let [finding] = &failures(&sandbox)[..] else { panic!("{:#?}", sandbox.findings()) };
    assert!(
        finding["message"].as_str().unwrap().contains(&format!("{old}: {REASON}")),
        "{finding:#}"
    );
    assert_eq!(finding["location"], marked("programs/opens_then_lists.c", "lists"));

    // Of two libraries with one name the first that was loaded counts, however their paths sort.
    for place in ["a", "z"] {
        let new = sandbox.write(&format!("{place}/libruntime.so.1"), std::fs::read(&new).unwrap());
        assert_eq!(sandbox.traced(&[&app, &old]).env("LD_PRELOAD", &new).ok().stdout(), "1\n");
        assert_eq!(failures(&sandbox).len(), 0);
        assert_eq!(sandbox.traced(&[&app, &new, &old]).ok().stdout(), "1\n");
        assert_eq!(failures(&sandbox).len(), 0);
        assert_eq!(sandbox.traced(&[&app, &old, &new]).ok().stdout(), "0\n");
        assert_eq!(failures(&sandbox).len(), 1);
    }

    sandbox
        .traced(&[&app, &old])
        .ok()
        .says(REASON)
        .says(&format!("put {directory} first in LD_LIBRARY_PATH"));
    // The trace carries the reason to where the files are not.
    std::fs::remove_file(old).unwrap();
    assert_eq!(failures(&sandbox).len(), 1);
}

#[test]
fn a_driver_that_is_gone_matters_only_to_a_program_that_finds_no_other() {
    let (sandbox, app) = (sandbox(), program("opens_then_lists"));
    sandbox.write("vendors/gone.icd", "/absent/libgone.so\n");
    assert!(!sandbox.traced(&[&app]).ok().stderr().contains("libgone"));
    std::fs::remove_file(sandbox.path("vendors/picky.icd")).unwrap();
    sandbox.traced(&[&app]).ok().says("/absent/libgone.so").says("cannot open shared object file");
}

#[test]
fn doctor_tries_each_driver_beside_the_programs_libraries() {
    let (sandbox, (old, directory)) = (sandbox(), runtime("OLD"));
    let flags = [
        "-lOpenCL",
        "-Wl,--no-as-needed",
        &old,
        &format!("-Wl,--enable-new-dtags,-rpath,{directory}"),
    ];
    let app = compile("has_old_runtime", &["programs/opens_then_lists.c"], &flags);
    assert_eq!(sandbox.command(&[&app]).ok().stdout(), "0\n");
    let outcome = sandbox.cltrace(&["doctor", "--", &app]).outcome();
    assert!(
        outcome.stdout().contains(&format!("not into this program: {old}: {REASON}")),
        "{}",
        outcome.stdout()
    );
    assert_eq!(outcome.status(), 1);
    let plain = sandbox.cltrace(&["doctor", "--", &program("opens_then_lists")]).ok();
    assert!(!plain.stdout().contains("loads alone"));
}

#[test]
fn doctor_warns_of_a_driver_that_the_systems_copy_of_a_library_would_break() {
    let sandbox = sandbox();
    sandbox.write("system/libruntime.so.1", std::fs::read(runtime("OLD").0).unwrap());
    sandbox.write("ld.so.conf", text(sandbox.path("system")));
    let script = "mount -t tmpfs none /var/cache; ldconfig -X -i -f ld.so.conf -C cache; mount --bind cache /etc/ld.so.cache && $0 doctor";
    let advice = sandbox.command(&["unshare", "-rm", "sh", "-c", script, CLTRACE]).ok().stdout();
    let has_all = |line: &str| {
        ["warning", "the system's libraries", REASON].iter().all(|it| line.contains(it))
    };
    assert!(advice.lines().any(has_all), "{advice}");
}
