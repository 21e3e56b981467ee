//! The directory in which contestants run, and the commands that start them.

use crate::Options;
use crate::race::{Contestant, Witness};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// The binary carries its programs, so that it also runs on a machine without the repository.
macro_rules! programs {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../programs/", $name)))),*] };
}
const PROGRAMS: [(&str, &str); 6] = programs![
    "setup.h",
    "storm.c",
    "launches.c",
    "idle_driver.c",
    "opencv_filters.py",
    "pyopencl_arrays.py"
];

/// Where each run writes, within the stage.
pub const OUTPUT: &str = "output";
pub const TRACE: &str = "output/t.cltrace";

pub struct Stage<'a> {
    pub options: &'a Options,
    directory: TempDir,
    variables: Vec<(&'static str, PathBuf)>,
}

impl<'a> Stage<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let stage = Self { options, directory: TempDir::new()?, variables: Vec::new() };
        PROGRAMS.iter().try_for_each(|(name, text)| std::fs::write(stage.path(name), text))?;
        stage.compile(&["storm.c", "-pthread", "-lOpenCL", "-o", "storm"])?;
        stage.compile(&["launches.c", "-lOpenCL", "-o", "launches"])?;
        Ok(stage)
    }

    /// Another stage, whose only platform is the driver that does nothing.
    pub fn with_idle_driver(&self) -> Result<Self> {
        let mut stage = Self::new(self.options)?;
        stage.compile(&["idle_driver.c", "-shared", "-fPIC", "-o", "idle.so"])?;
        std::fs::write(stage.path("idle.icd"), format!("{}\n", stage.path("idle.so").display()))?;
        stage.variables.push(("OCL_ICD_VENDORS", stage.path("")));
        Ok(stage)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn compile(&self, args: &[&str]) -> Result<()> {
        let status = self.command("cc".into(), &["-O2"], args).status()?;
        ensure!(status.success(), "cannot compile {}", args[0]);
        Ok(())
    }

    fn command(&self, program: PathBuf, flags: &[&str], argv: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(flags).args(argv).envs(self.variables.clone()).current_dir(self.path(""));
        command
    }

    pub fn cltrace(&self, flags: &[&str], argv: &[&str]) -> Command {
        let program = &self.options.cltrace;
        self.command(program.canonicalize().unwrap_or(program.clone()), flags, argv)
    }

    pub fn untraced(&self, name: &'static str, argv: &[&str]) -> Contestant {
        Contestant::new(name, self.command(argv[0].into(), &[], &argv[1..]), Witness::None)
    }

    pub fn traced(&self, name: &'static str, flags: &[&str], argv: &[&str]) -> Contestant {
        let flags = [&["run", "-o", TRACE], flags, &["--"]].concat();
        Contestant::new(name, self.cltrace(&flags, argv), Witness::Trace)
    }

    /// With nothing but `LD_PRELOAD`, so without the reading of the trace that ends `run`.
    pub fn preloaded(&self, argv: &[&str]) -> Result<Contestant> {
        let library = String::from_utf8(self.cltrace(&["lib-path"], &[]).output()?.stdout)?;
        let mut command = self.command(argv[0].into(), &[], &argv[1..]);
        command.env("LD_PRELOAD", library.trim_end()).env("CLTRACE_OUTPUT", TRACE);
        Ok(Contestant::new("preloaded", command, Witness::Trace))
    }

    /// None if there is no peer to measure.
    pub fn under_peer(&self, argv: &[&str]) -> Result<Option<Contestant>> {
        let Some(peer) = &self.options.peer else { return Ok(None) };
        let flags = ["-q", "-ccl", "-cdt", "--dump-dir", OUTPUT];
        let command = self.command(peer.canonicalize()?, &flags, argv);
        Ok(Some(Contestant::new("cliloader -ccl -cdt", command, Witness::Log)))
    }
}
