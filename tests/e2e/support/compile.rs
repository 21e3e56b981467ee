//! Compiles the small C programs, each once.

use super::{PROCESSOR, Run, cache, repository, text};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Compiles files under tests/ into a file called `name`, in a directory of its own.
pub fn compile(name: &str, sources: &[&str], flags: &[&str]) -> String {
    let sources: Vec<_> = sources.iter().map(|source| repository("tests").join(source)).collect();
    build(name, &sources, flags)
}

/// Compiles C that a test has put together.
pub fn compile_source(name: &str, source: &str, flags: &[&str]) -> String {
    let path = cache().join(format!("{name}.c"));
    // Another test may be compiling the same file.
    let draft = tempfile::NamedTempFile::new_in(cache()).unwrap();
    std::fs::write(&draft, source).unwrap();
    draft.persist(&path).unwrap();
    build(name, &[path], flags)
}

fn build(name: &str, sources: &[PathBuf], flags: &[&str]) -> String {
    let headers = [
        "tests/programs/setup.h",
        "tests/mock/mock.h",
        "tests/mock/clock.h",
        "tests/bench/programs/setup.h",
        "tests/rules/scene.h",
        "examples/heat.h",
        "include/cltrace.h",
    ]
    .map(repository);
    let mut key = DefaultHasher::new();
    (PROCESSOR.c_compiler, flags).hash(&mut key);
    sources.iter().chain(&headers).for_each(|file| std::fs::read(file).unwrap().hash(&mut key));
    let directory = cache().join(format!("{:016x}", key.finish()));
    let built = directory.join(name);
    if !built.exists() {
        std::fs::create_dir_all(&directory).unwrap();
        let scratch = tempfile::tempdir_in(&directory).unwrap();
        let draft = scratch.path().join(name);
        let is_c = sources[0].extension().is_some_and(|extension| extension == "c");
        Command::new(if is_c { PROCESSOR.c_compiler } else { PROCESSOR.cpp_compiler })
            .args(PROCESSOR.flags)
            .args(["-O2", "-g", "-Wall", "-Werror", "-Wno-deprecated-declarations", "-pthread"])
            .args(sources)
            .args(flags)
            .arg("-o")
            .arg(&draft)
            .ok();
        // A link, unlike a rename, leaves alone the copy that another test may be running.
        let _ = std::fs::hard_link(draft, &built);
    }
    text(built)
}

/// A program of tests/programs, linked with the system's loader.
pub fn program(name: &str) -> String {
    compile(name, &[&format!("programs/{name}.c")], &["-lOpenCL"])
}

pub const MOCK_SOURCES: [&str; 8] = [
    "mock/driver.c",
    "mock/prices.c",
    "mock/queue.c",
    "mock/schedule.c",
    "mock/events.c",
    "mock/programs.c",
    "mock/extensions.c",
    "mock/vendors.c",
];

pub fn virtual_clock() -> String {
    compile("libclock.so", &["mock/clock.c"], &["-shared", "-fPIC"])
}

pub fn mock_driver() -> String {
    compile("libmock.so", &MOCK_SOURCES, &["-shared", "-fPIC", "-fvisibility=hidden"])
}

/// A loader in a file called `file`, whose platform is called `platform`. Returns its path and
/// its directory.
pub fn loader(file: &str, platform: &str) -> (String, String) {
    let (name, soname) = (format!("-DNAME=\"{platform}\""), format!("-Wl,-soname,{file}"));
    let path = compile(file, &["mock/loader.c"], &["-shared", "-fPIC", &name, &soname]);
    let directory = text(Path::new(&path).parent().unwrap());
    (path, directory)
}

/// programs/platform_name.c as a library.
pub fn plugin(flags: &[&str]) -> String {
    compile("plugin.so", &["programs/platform_name.c"], &[&["-shared", "-fPIC"], flags].concat())
}
