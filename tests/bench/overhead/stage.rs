//! The directory in which contestants run, and the commands that start them.

use crate::Options;
use crate::race::{Contestant, Witness};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// The binary carries its programs, so that it also runs on a machine without the repository.
macro_rules! programs {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../programs/", $name)))),*] };
}
const PROGRAMS: [(&str, &str); 9] = programs![
    "setup.h",
    "storm.c",
    "launches.c",
    "idle_driver.c",
    "opencv_filters.py",
    "clblast_solver.c",
    "timed_loop.py",
    "openmm_water.py",
    "pyopencl_arrays.py"
];

/// Where each run writes, within the stage.
pub const OUTPUT: &str = "output";
pub const TRACE: &str = "output/t.cltrace";

pub struct Stage<'a> {
    pub options: &'a Options,
    directory: TempDir,
    library: PathBuf,
    variables: Vec<(&'static str, PathBuf)>,
}

impl<'a> Stage<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let library = match &options.library {
            Some(library) => library.canonicalize()?,
            None => {
                let printed = Command::new(&options.cltrace).arg("lib-path").output()?.stdout;
                String::from_utf8(printed)?.trim_end().into()
            }
        };
        let stage = Self { options, directory: TempDir::new()?, library, variables: Vec::new() };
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

    pub fn python(&self) -> Result<String> {
        let python = std::path::absolute(&self.options.python)?;
        Ok(python.to_str().context("the path of Python is not UTF-8")?.into())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn compile(&self, args: &[&str]) -> Result<()> {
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

    pub fn under_run(&self, argv: &[&str]) -> Contestant {
        Contestant::new(
            "cltrace run",
            self.cltrace(&["run", "-o", TRACE, "--"], argv),
            Witness::Trace,
        )
    }

    /// With nothing but `LD_PRELOAD`, so without the reading of the trace that ends `run`. `timing` is
    /// the value of `--device-timing`, unless that is the default.
    pub fn preloaded(&self, name: &'static str, timing: Option<&str>, argv: &[&str]) -> Contestant {
        let mut command = self.command(argv[0].into(), &[], &argv[1..]);
        command.env("LD_PRELOAD", &self.library).env("CLTRACE_OUTPUT", TRACE);
        command.envs(timing.map(|timing| ("CLTRACE_DEVICE_TIMING", timing)));
        Contestant::new(name, command, Witness::Trace)
    }

    /// None if there is no peer to measure.
    pub fn under_peer(&self, argv: &[&str]) -> Result<Option<Contestant>> {
        let Some(peer) = &self.options.peer else { return Ok(None) };
        let flags = ["-q", "-ccl", "-cdt", "--dump-dir", OUTPUT];
        let command = self.command(peer.canonicalize()?, &flags, argv);
        Ok(Some(Contestant::new("cliloader -ccl -cdt", command, Witness::Log)))
    }
}
