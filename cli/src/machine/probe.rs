//! The process that asks one platform about itself. It says what it is about to do before it does it,
//! so that a crash or a hang has a name.

use super::questions::{self, Questions};
use crate::model::{Version, names};
use crate::opencl::{Handle, Loader, name};
use anyhow::{Result, anyhow};
use collector::api::constants::*;
use collector::cl;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::path::Path;

pub const SUBCOMMAND: &str = "probe-worker";

/// One line of its output.
#[derive(Serialize, Deserialize)]
pub enum Said {
    Calling(String),
    Platforms(usize),
    /// The answers that follow are about a further device.
    Device,
    Answer(u32, Vec<u8>),
    Failed(String),
    Done,
}

struct Probe(File);

impl Probe {
    fn say(&mut self, said: &Said) -> Result<()> {
        Ok(self.0.write_all((serde_json::to_string(said)? + "\n").as_bytes())?)
    }

    /// Returns the answer as text.
    fn ask(
        &mut self,
        loader: &Loader,
        (function, object): (usize, Handle),
        question: u32,
    ) -> Result<String> {
        self.say(&Said::Calling(format!(
            "{}({})",
            name(function),
            names::enumerated(question.into())
        )))?;
        let Ok(answer) = loader.ask(function, &[object], question) else {
            return Ok(String::new());
        };
        let text = String::from_utf8_lossy(&answer).trim_end_matches('\0').into();
        self.say(&Said::Answer(question, answer)).map(|()| text)
    }

    /// Returns the version that it went by, which is at most `newest`.
    fn describe(
        &mut self,
        loader: &Loader,
        about: (usize, Handle),
        [version, extensions]: [u32; 2],
        all: Questions,
        newest: Version,
    ) -> Result<Version> {
        let stated = self.ask(loader, about, version)?;
        let version = stated
            .strip_prefix("OpenCL ")
            .and_then(Version::parse)
            .unwrap_or(Version(1, 0))
            .min(newest);
        let extensions = self.ask(loader, about, extensions)?;
        questions::offered(all, version, &extensions)
            .try_for_each(|question| self.ask(loader, about, question).map(drop))?;
        Ok(version)
    }

    fn examine(&mut self, library: &Path, platform: usize) -> Result<()> {
        self.say(&Said::Calling("dlopen".into()))?;
        let mut loader = Loader::of_driver(library)?;
        self.say(&Said::Calling(name(cl!(clIcdGetPlatformIDsKHR)).into()))?;
        let platforms = loader.platforms_of_driver()?;
        self.say(&Said::Platforms(platforms.len()))?;
        let Some(&platform) = platforms.get(platform) else { return Ok(()) };
        loader.enter(platform);
        let (about, first) =
            ((cl!(clGetPlatformInfo), platform), [CL_PLATFORM_VERSION, CL_PLATFORM_EXTENSIONS]);
        let version =
            self.describe(&loader, about, first, questions::PLATFORM, Version(u8::MAX, 0))?;
        self.say(&Said::Calling(name(cl!(clGetDeviceIDs)).into()))?;
        for device in loader.devices(platform)? {
            self.say(&Said::Device)?;
            self.describe(
                &loader,
                (cl!(clGetDeviceInfo), device),
                [CL_DEVICE_VERSION, CL_DEVICE_EXTENSIONS],
                questions::DEVICE,
                version,
            )?;
        }
        Ok(())
    }
}

/// Writes to the unnamed file that is its standard input, because drivers print.
pub fn run(library: &Path, platform: usize) -> ! {
    let output = std::io::stdin().as_fd().try_clone_to_owned();
    let finished = output.map_err(|error| anyhow!(error)).and_then(|file| {
        let mut probe = Probe(file.into());
        let last = probe
            .examine(library, platform)
            .map_or_else(|error| Said::Failed(format!("{error:#}")), |()| Said::Done);
        probe.say(&last)
    });
    // SAFETY: the call ends the process, without the exit handlers in which drivers may crash.
    unsafe { libc::_exit(finished.is_err().into()) }
}
