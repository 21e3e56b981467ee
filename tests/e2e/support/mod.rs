//! What the tests stand on.

mod compile;
mod dump;
mod page;
mod processor;
mod sandbox;
mod server;
mod terminal;

pub use compile::{MOCK_SOURCES, compile, compile_source, loader, mock_driver, plugin, program};
pub use dump::{Dump, number};
pub use page::page_data;
pub use processor::PROCESSOR;
pub use sandbox::{Outcome, Run, Sandbox, TRACE};
pub use server::Server;
pub use terminal::Terminal;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

pub const CLTRACE: &str = env!("CARGO_BIN_EXE_cltrace");

/// A path within the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// As `file:line`, the line of a file under tests/ that has this comment.
#[track_caller]
pub fn marked(file: &str, comment: &str) -> String {
    let path = repository("tests").join(file);
    let source = std::fs::read_to_string(&path).unwrap();
    let index = source.lines().position(|line| line.ends_with(&format!("/* {comment} */")));
    format!("{}:{}", text(path), index.unwrap() + 1)
}

/// A directory that lasts from one run of the tests to the next.
pub fn cache() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// The core that this thread runs on, for `taskset -c`.
pub fn current_core() -> String {
    let status = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
    status.rsplit(')').next().unwrap().split(' ').nth(37).unwrap().into()
}

/// The library that the binary carries.
pub fn library() -> &'static str {
    static PATH: OnceLock<String> = OnceLock::new();
    PATH.get_or_init(|| {
        let printed =
            Command::new(&PROCESSOR.cltrace).arg("lib-path").env("XDG_CACHE_HOME", cache()).ok();
        printed.stdout().trim_end().into()
    })
}

/// The Python that has the packages of tests/requirements.txt.
pub fn python() -> String {
    let path = repository("target/test-venv/bin/python");
    assert!(path.exists(), "{path:?} is missing; tests/run.sh makes it");
    text(path)
}

pub fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_str().unwrap().into()
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(mut is_so: impl FnMut() -> bool) {
    let began = std::time::Instant::now();
    while !is_so() {
        assert!(began.elapsed().as_secs() < 60, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
