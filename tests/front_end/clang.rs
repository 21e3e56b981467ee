//! Runs clang as the driver.

use collector::preprocessor::{Build, DriverMacros, File, Files};
use kernel::syntax::Program;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

pub struct Source {
    pub name: String,
    pub text: Vec<u8>,
    pub options: String,
}

struct Disk;

impl Files for Disk {
    fn open(&mut self, path: &Path) -> Option<File> {
        let status = path.metadata().ok().filter(|it| it.is_file())?;
        Some(File { id: (status.dev(), status.ino()), text: std::fs::read(path).ok()?.into() })
    }
}

/// Runs an action such as `-E` on each text, in one process. Panics with the errors, and keeps the texts.
pub fn run(action: &str, options: &str, texts: &[impl AsRef<[u8]>]) -> String {
    let files = texts.iter().map(|text| {
        let mut file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
        file.write_all(text.as_ref()).unwrap();
        file
    });
    let files: Vec<_> = files.collect();
    let output = Command::new("clang-19")
        .args([
            "-cc1",
            "-triple",
            "spir64",
            "-finclude-default-header",
            "-fdeclare-opencl-builtins",
            "-w",
            action,
        ])
        .args([
            "-internal-isystem",
            "/usr/lib/llvm-19/lib/clang/19/include",
            "-D__OPENCL_VERSION__=300",
        ])
        .args(["-ferror-limit", "4", "-fno-caret-diagnostics", "-fgnu-keywords"])
        .args(options.split_whitespace())
        .args(files.iter().map(|it| it.path()))
        .output()
        .expect("tests/run.sh installs clang-19");
    if !output.status.success() {
        files.into_iter().for_each(|it| drop(it.keep()));
        panic!(
            "{}",
            String::from_utf8_lossy(&output.stderr).chars().take(3000).collect::<String>()
        );
    }
    String::from_utf8_lossy(&output.stdout).into()
}

impl Source {
    pub fn file(path: &Path, options: &str) -> Self {
        let text = std::fs::read(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        Self {
            name: path.file_name().unwrap().to_str().unwrap().into(),
            text,
            options: options.into(),
        }
    }

    /// The options for a rewritten source.
    pub fn plain_options(&self) -> String {
        String::from_utf8(kernel::rewrite::options(self.options.as_bytes())).unwrap()
    }

    pub fn parse(&self) -> Program {
        let build = Build {
            source: &self.text,
            options: self.options.as_bytes(),
            added_options: b"",
            directory: Path::new("/"),
            embedded: &[],
            extensions: None,
        };
        let mut macros = DriverMacros::default();
        loop {
            match Program::for_driver(&self.name, &build, &mut Disk, &macros, 64) {
                Ok(program) => return program.unwrap(),
                Err(probe) => macros.learn(
                    &probe,
                    &run("-E", &self.plain_options(), &[probe.source()]).replace([' ', '('], ";"),
                ),
            }
        }
    }
}
