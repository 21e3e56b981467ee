//! However an application reaches OpenCL, each call is recorded once and goes to its own loader.

use crate::support::*;
use libc::{RTLD_DEEPBIND, RTLD_GLOBAL, RTLD_LAZY, RTLD_NOW};
use std::os::unix::fs::symlink;

fn linked(flags: &[&str]) -> String {
    compile("app", &["programs/platform_name.c"], flags)
}

fn without_opencl(name: &str, flags: &[&str]) -> String {
    compile(name, &[&format!("programs/{name}.c")], flags)
}

#[track_caller]
fn assert_names(dump: &Dump, names: &[&str]) {
    assert_eq!(
        dump.assert_whole().functions(),
        ["clGetPlatformIDs", "clGetPlatformInfo"].repeat(names.len())
    );
    let recorded: Vec<_> =
        dump.calls("clGetPlatformInfo").iter().map(|c| &c["args"]["param_value"]).collect();
    assert_eq!(recorded, names);
}

/// The application prints these platforms, traced or not, and the trace has exactly its calls.
#[track_caller]
fn reaches(sandbox: &Sandbox, argv: &[&str], names: &[&str]) {
    let printed = sandbox.compare(argv, |dump| assert_names(&dump, names));
    assert_eq!(printed.lines().filter(|line| *line != "shim").collect::<Vec<_>>(), names);
}

#[test]
fn by_linking_in_every_style() {
    for style in ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-no-pie", "-pg", "-Wl,-z,norelro"] {
        reaches(&Sandbox::on_mock(), &[&linked(&[style, "-lOpenCL"])], &["mock 0"]);
    }
}

#[test]
fn by_rpath_and_runpath() {
    let (path, directory) = loader("libOpenCL.so.1", "own");
    for tags in ["-Wl,--disable-new-dtags", "-Wl,--enable-new-dtags"] {
        let app = linked(&[&path, tags, &format!("-Wl,-rpath,{directory}")]);
        reaches(&Sandbox::on_mock(), &[&app], &["own"]);
    }
}

#[test]
fn by_dlopen_of_any_name_or_path() {
    let (renamed, _) = loader("librenamed.so", "renamed");
    let argv = [&without_opencl("opens_loader", &[]), "libOpenCL.so", &renamed, "libOpenCL.so.1"];
    reaches(&Sandbox::on_mock(), &argv, &["mock 0", "renamed", "mock 0"]);
}

#[test]
fn by_dlopen_along_the_callers_own_runpath() {
    let (_, directory) = loader("libOpenCL.so.1", "beside");
    let origin = format!("-Wl,-rpath,$ORIGIN/../{}", directory.rsplit('/').next().unwrap());
    reaches(
        &Sandbox::on_mock(),
        &[&without_opencl("opens_loader", &[&origin]), "libOpenCL.so.1"],
        &["beside"],
    );
}

#[test]
fn after_any_number_of_dlcloses() {
    let (app, (path, _)) = (without_opencl("opens_loader", &[]), loader("libOpenCL.so.1", "own"));
    reaches(&Sandbox::on_mock(), &[&[&app[..]][..], &[&path[..]; 100]].concat(), &["own"; 100]);
}

#[test]
fn from_plugins_with_loaders_of_their_own() {
    let bundle = |name: &str, binding: &str| {
        let (path, directory) = loader(&format!("libOpenCL-{name}.so.1"), name);
        plugin(&["-DEARLY", binding, &path, &format!("-Wl,-rpath,{directory}")])
    };
    let host = without_opencl("loads_plugins", &[]);
    for flags in [RTLD_LAZY, RTLD_NOW, RTLD_LAZY | RTLD_DEEPBIND, RTLD_NOW | RTLD_DEEPBIND] {
        let plugins =
            [bundle("a", "-Wl,-z,lazy"), bundle("b", "-fno-plt"), plugin(&["-DEARLY", "-lOpenCL"])];
        let argv: [&str; 5] = [&host, &flags.to_string(), &plugins[0], &plugins[1], &plugins[2]];
        reaches(&Sandbox::on_mock(), &argv, &["a", "b", "mock 0"].repeat(3));
    }
}

#[test]
fn a_global_loader_wins_over_a_plugins_unless_it_binds_deep() {
    let (path, directory) = loader("libOpenCL-a.so.1", "a");
    let bundled = plugin(&[&path, &format!("-Wl,-rpath,{directory}")]);
    let host = without_opencl("loads_plugins", &["-Wl,--no-as-needed", "-lOpenCL"]);
    for (flags, name) in [(RTLD_NOW | RTLD_GLOBAL, "mock 0"), (RTLD_NOW | RTLD_DEEPBIND, "a")] {
        reaches(&Sandbox::on_mock(), &[&host, &flags.to_string(), &bundled], &[name; 2]);
    }
}

#[test]
fn from_a_constructor_that_runs_before_the_librarys() {
    let app = linked(&["-Wl,--no-as-needed", &plugin(&["-DEARLY", "-lOpenCL"]), "-lOpenCL"]);
    reaches(&Sandbox::on_mock(), &[&app], &["mock 0"; 2]);
}

#[test]
fn through_a_loader_with_only_the_old_hash_table() {
    let flags = ["-shared", "-fPIC", "-DNAME=\"old\"", "-Wl,--hash-style=sysv,-z,noseparate-code"];
    let old = compile("libOpenCL.so.1", &["mock/loader.c"], &flags);
    reaches(&Sandbox::on_mock(), &[&without_opencl("opens_loader", &[]), &old], &["old"]);
}

/// As on Mali and Adreno, whose `libOpenCL.so` is the driver, under a name of its own.
#[test]
fn with_a_driver_in_the_place_of_the_loader() {
    let (sandbox, sources) = (Sandbox::on_mock(), [&MOCK_SOURCES[..], &["mock/direct.c"]].concat());
    let flags = ["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-soname,libmali.so.1"];
    let (driver, directory) = (compile("libmali.so.1", &sources, &flags), text(sandbox.path("")));
    for name in ["libOpenCL.so", "libmali.so.1"] {
        symlink(&driver, sandbox.path(name)).unwrap();
    }
    let sandbox = sandbox
        .with("OCL_ICD_VENDORS", "/nonexistent")
        .with("LD_LIBRARY_PATH", &directory)
        .with("MOCK_FAULTS", "lazy");
    reaches(&sandbox, &[&without_opencl("opens_loader", &[]), "libOpenCL.so"], &["mock 0"]);
    let app = compile("launches", &["programs/launches.c"], &[&driver]);
    sandbox.compare(&[&app, "50", "10", "0"], |dump| {
        assert_eq!(dump.assert_whole().calls("clEnqueueNDRangeKernel").len(), 50);
        assert_eq!(sandbox.summary()["kernels"][0]["total_ns"], 50 * 20_000);
    });
}

#[test]
fn through_a_shim_that_passes_calls_on() {
    let shim = compile("libshim.so", &["programs/shim.c"], &["-shared", "-fPIC"]);
    reaches(
        &Sandbox::on_mock(),
        &[&linked(&[&shim, "-Wl,--no-as-needed", "-lOpenCL"])],
        &["mock 0"],
    );
}

#[test]
fn from_python_ctypes() {
    let script = text(repository("tests/programs/uses_ctypes.py"));
    reaches(&Sandbox::on_mock(), &["/usr/bin/python3", &script], &["mock 0"]);
}

#[test]
fn from_a_build_with_a_sanitizer() {
    for sanitizer in ["-fsanitize=address", "-fsanitize=thread"] {
        // Older ThreadSanitizers cannot cope with the randomised addresses of newer kernels.
        reaches(
            &Sandbox::on_mock(),
            &["setarch", "-R", &linked(&[sanitizer, "-lOpenCL"])],
            &["mock 0"],
        );
    }
}

#[test]
fn a_drivers_own_calls_while_it_loads_are_not_the_applications() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "calls-while-loading");
    reaches(&sandbox, &[&linked(&["-lOpenCL"])], &["mock 0"]);
}

#[test]
fn probing_for_opencl_finds_what_it_finds_untraced() {
    let (sandbox, (old, _)) = (Sandbox::on_mock(), loader("libOpenCL.so.1", "old"));
    let cases = [(&[][..], "0 0\n1\n0\n0\n"), (&["-lOpenCL"], "1 1\n1\n1\n0\n")];
    for (flags, found) in cases {
        let app = without_opencl("probes", &[&["-Wl,--no-as-needed"], flags].concat());
        assert_eq!(sandbox.command(&[&app]).ok().stdout(), found);
        assert_eq!(sandbox.preloaded(&[&app]).ok().stdout(), found);
    }
    let app = without_opencl("probes", &[]);
    let both = format!("{}:{old}", library());
    assert_eq!(sandbox.command(&[&app]).env("LD_PRELOAD", both).ok().stdout(), "1 0\n1\n1\n0\n");
}

/// A directory in which the library goes by the loader's names.
fn spy(sandbox: &Sandbox, copy: bool) -> String {
    std::fs::create_dir(sandbox.path("the spy")).unwrap();
    for name in ["the spy/libOpenCL.so", "the spy/libOpenCL.so.1"] {
        match copy {
            true => _ = std::fs::copy(library(), sandbox.path(name)).unwrap(),
            false => symlink(library(), sandbox.path(name)).unwrap(),
        }
    }
    text(sandbox.path("the spy"))
}

#[test]
fn as_a_spy_it_forwards_to_the_next_loader_and_never_to_itself() {
    let (app, opener) = (linked(&["-lOpenCL"]), without_opencl("opens_loader", &[]));
    let (_, own) = loader("libOpenCL.so.1", "own");
    for copy in [true, false] {
        let sandbox = Sandbox::on_mock();
        let spy = spy(&sandbox, copy);
        let cases = [
            (format!("{spy}:{spy}"), &[&app[..]][..], &["mock 0"][..]),
            (spy.clone(), &[&opener, "libOpenCL.so", "libOpenCL.so.1"], &["mock 0"; 2]),
            (spy.clone(), &[&opener, "libOpenCL.so.1", "libOpenCL.so"], &["mock 0"; 2]),
            (format!("{spy}:{own}"), &[&opener, "libOpenCL.so.1"], &["own"]),
        ];
        for (search, argv, names) in cases {
            let outcome = sandbox.recording(argv).env("LD_LIBRARY_PATH", &search).ok();
            assert_eq!(outcome.stderr(), "");
            assert_names(&sandbox.dump(), names);
            sandbox.traced(argv).env("LD_LIBRARY_PATH", &search).ok();
            assert_names(&sandbox.dump(), names);
        }
    }
}

#[test]
fn a_spy_fails_a_call_that_its_loader_lacks() {
    let sandbox = Sandbox::on_mock();
    let search = format!("{}:{}", spy(&sandbox, false), loader("libOpenCL.so.1", "own").1);
    let outcome =
        sandbox.recording(&[&program("marks"), "1"]).env("LD_LIBRARY_PATH", search).outcome();
    outcome.says("the OpenCL loader has no clGetDeviceIDs");
    assert_eq!(sandbox.dump().call("clGetDeviceIDs")["status"], "CL_INVALID_OPERATION");
}

#[test]
fn as_a_layer_alone_or_with_another_copy() {
    let (sandbox, app) = (Sandbox::on_pocl(), program("arguments"));
    sandbox.traced(&[&app]).ok();
    let expected = sandbox.dump();
    let copy = sandbox.write("copy.so", std::fs::read(library()).unwrap());
    for layer in [library(), &copy] {
        for launch in [Sandbox::recording, Sandbox::traced] {
            launch(&sandbox, &[&app]).env("OPENCL_LAYERS", layer).ok();
            assert_eq!(sandbox.dump().assert_whole().functions(), expected.functions());
        }
    }
}

#[test]
fn two_preloaded_copies_record_once() {
    let sandbox = Sandbox::on_mock();
    let copy = sandbox.write("copy.so", std::fs::read(library()).unwrap());
    sandbox.traced(&[&linked(&["-lOpenCL"])]).env("LD_PRELOAD", copy).ok();
    assert_names(&sandbox.dump(), &["mock 0"]);
}

#[test]
fn when_installed_under_a_path_with_spaces() {
    let (sandbox, spare) = (Sandbox::on_mock(), Sandbox::on_mock());
    sandbox.write("my tools/libcltrace.so", std::fs::read(library()).unwrap());
    sandbox.command(&["cp", &PROCESSOR.cltrace, "my tools/"]).ok();
    let mut run = sandbox.command(&[
        "my tools/cltrace",
        "run",
        "-o",
        "my tools/a b",
        "--",
        &linked(&["-lOpenCL"]),
    ]);
    run.env("XDG_CACHE_HOME", sandbox.path("my cache")).env("TMPDIR", spare.path("")).ok();
    assert_names(&sandbox.dump_with(&["my tools/a b"]), &["mock 0"]);
}

#[test]
fn run_says_why_nothing_was_recorded() {
    let sandbox = Sandbox::on_mock();
    let exits = "void _start(void) { __asm__(\"mov $1, %eax; xor %ebx, %ebx; int $0x80\"); }";
    let cases = [
        (compile_source("static", "int main(void) {}", &["-static"]), "statically linked"),
        (compile_source("narrow", exits, &["-m32", "-nostdlib", "-static"]), "32-bit"),
        // Debian installs it setgid, for a group that nobody is in.
        ("chage".into(), "setuid, setgid"),
        ("true".into(), "made no call"),
    ];
    for (app, cause) in cases {
        sandbox.traced(&[&app]).outcome().says("no OpenCL call was recorded").says(cause);
    }
}

#[test]
fn the_dynamic_linker_may_have_any_name() {
    let sandbox = Sandbox::on_mock();
    let linker = text(cache().join("brewed/ld.so"));
    std::fs::create_dir_all(cache().join("brewed")).unwrap();
    std::fs::copy(PROCESSOR.linker, &linker).unwrap();
    let flag = format!("-Wl,--dynamic-linker={linker}");
    let brewed = compile("marks", &["programs/marks.c"], &["-lOpenCL", &flag]);
    for argv in [&[&brewed, "3"][..], &[&linker, &program("marks"), "3"]] {
        sandbox.compare(argv, |dump| _ = dump.assert_whole().assert_marks(3));
    }
}
