//! `run --overrides`, with files that `tune` has written and files that people have.

use crate::support::*;
use crate::tuning::{PARAMETERS, capture, tune, with_kernel};

/// It shows what it was launched with, whatever that is.
const TELLS: &str = "out[0] = 100 * MARK + get_local_size(0);";

/// The first number that each launch of programs/tunable.c prints, and what cltrace says.
#[track_caller]
fn run(sandbox: &Sandbox, arguments: &[&str]) -> (Vec<String>, Outcome) {
    let outcome = sandbox
        .traced(&[&program("tunable")])
        .args(arguments)
        .env("CLTRACE_OVERRIDES", "o.toml")
        .ok();
    (outcome.stdout().lines().map(|it| it.split(' ').next().unwrap().into()).collect(), outcome)
}

fn tuned(sandbox: &Sandbox, flags: &[&str]) -> String {
    tune(sandbox, &[flags, &["-o", "o.toml"]].concat());
    String::from_utf8(sandbox.read("o.toml")).unwrap()
}

/// The times of the trace's launches, which the driver makes from their sizes and their COST.
fn times(sandbox: &Sandbox) -> Vec<u64> {
    let dump = sandbox.dump();
    let launches = dump.of_type("command").into_iter().filter(|it| it["kernel"].is_string());
    launches.map(|it| (number(&it["end_ns"]) - number(&it["start_ns"]) + 32) / 64 * 64).collect()
}

#[test]
fn a_tuned_entry_applies_only_to_what_it_was_confirmed_for() {
    let other = format!("kernel void other({PARAMETERS}) {{ out[0] = COST; }}");
    let sandbox = with_kernel(&other, "out[i] = in[i] * n;").with("CLTRACE_DEVICE_TIMING", "all");
    capture(&sandbox, &["-DCOST=3", "k,5,64,8"]);
    tuned(&sandbox, &["-D", "COST=1", "--local", "64"]);
    let launches =
        ["-DCOST=3", "k,5,64,8", "k,6,64,8", "k,5,128,8", "k,5,64,16", "other,5,64,8", "k,5,64,8"];
    let (_, outcome) = run(&sandbox, &launches);
    assert_eq!(
        outcome.stdout(),
        sandbox.command(&[program("tunable")]).args(launches).ok().stdout()
    );
    assert_eq!(times(&sandbox), [128, 1728, 3456, 960, 1728, 128]);
    outcome.says("override 1 (`k`: COST=1, local size 64) was applied to 2 launches, and not to 3: argument 2 is 6");
    assert!(
        sandbox.summary()["caveats"][0].as_str().unwrap().contains("2 launches ran with overrides")
    );

    run(&sandbox, &["-DCOST=4", "k,5,64,8"]).1.says("was never applied: the program is ");
    let elsewhere =
        Sandbox::on_pocl().with("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so");
    ["o.toml", "kernel.cl"].into_iter().for_each(|it| _ = elsewhere.write(it, sandbox.read(it)));
    run(&elsewhere, &launches[..2])
        .1
        .says("was never applied: the device is \"Oclgrind Simulator\"");
}

#[test]
fn an_edited_header_is_another_program() {
    let sandbox = with_kernel("#include \"h.h\"", "out[i] = VALUE;");
    sandbox.write("h.h", "#define VALUE 1");
    capture(&sandbox, &["-I. -DCOST=2", "k,0,64,64"]);
    tuned(&sandbox, &["-D", "COST=1", "--local", "64"]);
    run(&sandbox, &["-I. -DCOST=2", "k,0,64,64"]).1.says("was applied to 1 launch");
    sandbox.write("h.h", "#define VALUE 2");
    run(&sandbox, &["-I. -DCOST=2", "k,0,64,64"]).1.says("was never applied");
}

#[test]
fn a_warm_cache_of_binaries_gets_the_tuned_variant() {
    let sandbox = with_kernel("", "out[i] = in[i];").with("CACHE", "cache.bin");
    capture(&sandbox, &["-DCOST=2", "k,0,64,8"]);
    let file = tuned(&sandbox, &["-D", "COST=1", "--local", "64"]);
    assert!(file.contains("source = \"o.") && file.contains("options = \"-DCOST=2\""), "{file}");
    std::fs::remove_file(sandbox.path("kernel.cl")).unwrap();
    run(&sandbox, &["", "k,0,64,8"]).1.says("was applied to 1 launch");

    // Without a source, only the sizes can be tuned.
    capture(&sandbox, &["", "k,0,64,8"]);
    sandbox.cltrace(&["tune", TRACE, "-D", "COST=1"]).refuses(2, "needs its source");
    tuned(&sandbox, &["--local", "64"]);
    run(&sandbox, &["", "k,0,64,8"]).1.says("(`k`: local size 64) was applied to 1 launch");
}

#[test]
fn the_applications_cache_never_gets_an_overridden_binary() {
    let sandbox =
        with_kernel("#define MARK 1", TELLS).with("CACHE", "cache.bin").with("AWAIT_CONTEXT", "1");
    sandbox.write("o.toml", "[[override]]\nkernel = 'k'\ndefines.MARK = 2");
    assert_eq!(run(&sandbox, &["", "k,0,4,4"]).0, ["204", "destroyed"]);
    let (printed, outcome) = run(&sandbox, &["", "k,0,4,4"]);
    assert_eq!(printed, ["104", "destroyed"]);
    outcome.says("so the entry needs a `source`");
}

#[test]
fn a_local_argument_grows_with_the_work_group() {
    let sandbox = with_kernel("", "");
    let body = "int l = get_local_id(0), i = get_global_id(0); tile[l] = in[i]; barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[l];";
    sandbox
        .write("kernel.cl", format!("kernel void k({PARAMETERS}, local float *tile) {{ {body} }}"));
    let sandbox = sandbox.with("LINK", "1");
    let plain = capture(&sandbox, &["", "k,0,1024,4"]);
    let file = tuned(&sandbox, &["--local", "1024"]);
    assert!(
        file.contains("when.arguments.3 = 16  # tile") && file.contains("local_arguments.3 = 4096"),
        "{file}"
    );
    assert_eq!(
        run(&sandbox, &["", "k,0,1024,4"]).1.says("was applied to 1 launch").stdout(),
        plain
    );
}

#[test]
fn a_hand_written_entry_swaps_in_an_edited_kernel() {
    let sandbox = with_kernel("", TELLS);
    sandbox.write("edits/mark.h", "#define OWN (MARK + n)");
    sandbox.write(
        "edits/k.cl",
        format!(
            "#include \"mark.h\"\nkernel void k({PARAMETERS}) {{ {} }}",
            TELLS.replace("MARK", "OWN")
        ),
    );
    sandbox.write(
        "edits/o.toml",
        "\u{feff}\r\n[[override]]\r\nkernel = \"*\"\r\nsource = \"k.cl\"\r\nlocal_size = [2]\r\n",
    );
    for variable in ["PLAIN", "LINK"] {
        let mut command =
            sandbox.preloaded(&[&program("tunable"), "-DMARK=1", "k,3,4,4", "k,5,4,0"]);
        let outcome = command.env("CLTRACE_OVERRIDES", "edits/o.toml").env(variable, "1").ok();
        assert_eq!((outcome.stdout(), outcome.stderr()), ("402 402\n602 602\n".into(), "".into()));
    }
    let recorded = &sandbox.dump().of_type("process")[0]["overrides"][0].clone();
    assert_eq!((recorded["kernel"].as_str(), number(&recorded["applied"])), (Some("*"), 2));
}

#[test]
fn an_entry_that_fails_leaves_the_application_as_it_was() {
    let sandbox = with_kernel("", TELLS);
    sandbox.write("short.cl", "kernel void k(int n) {}");
    for (change, cause) in [
        ("defines.MARK = 'nothing'", "does not build"),
        ("source = 'short.cl'", "its kernel has 1 parameters, and the application's has 3"),
        ("local_size = [3]", "the driver refused the launch with CL_INVALID_WORK_GROUP_SIZE"),
        ("local_size = [2, 2]", "other dimensions"),
        ("local_arguments.2 = 64", "argument 2 is no local memory"),
    ] {
        sandbox.write("o.toml", format!("[[override]]\nkernel = 'k'\n{change}\n[[override]]\nkernel = 'absent'\nlocal_size = 'auto'"));
        let (printed, outcome) = run(&sandbox, &["-DMARK=1", "k,0,4,4", "k,0,4,4"]);
        assert_eq!(printed, ["104", "104"]);
        outcome
            .says(cause)
            .says("(`absent`: local size auto) was never applied: no such kernel was launched");
    }
}

#[test]
fn a_wrong_file_is_refused_before_the_application_starts() {
    let (sandbox, app) = (Sandbox::on_mock(), program("echoes"));
    let overridden = |flags: &[&str]| {
        sandbox.cltrace(&[&["run", "--overrides", "o.toml"], flags, &[&app]].concat())
    };
    overridden(&[]).refuses(2, "overrides file \"o.toml\": No such file");
    for (entry, cause) in [
        ("kernel = 'k'\nlocal = [8]", "line 3: unknown field `local`"),
        ("kernel = 'k'", "override 1, at line 1: it changes nothing"),
        ("local_size = [8]", "it has no `kernel`"),
        ("kernel = 'k'\nlocal_size = [0]", "each from 1 up"),
        ("kernel = 'k'\nglobal_size = [8]", "needs when.global_size"),
        ("kernel = 'k'\nsource = 'absent.cl'", "absent.cl\": No such file"),
        ("kernel = 'k'\ndefines.A = '1 -DB'", "has a space"),
        ("kernel = 'k'\nlocal_size = [8]\nwhen.program = 'ab'", "no fingerprint"),
    ] {
        sandbox.write("o.toml", format!("[[override]]\n{entry}"));
        overridden(&[]).refuses(2, cause);
    }
    sandbox.preloaded(&[&app]).env("CLTRACE_OVERRIDES", "o.toml").ok().says("no overrides apply");
    sandbox.write("o.toml", "");
    overridden(&["--capture", "k"]).refuses(2, "cannot be combined");
}
