//! The process that asks one platform about itself. It announces each call before making it, so that a
//! crash or a hang can be attributed to that call.

use crate::opencl::{Loader, name};
use crate::questions::{self, Questions};
use crate::worker::{self, Connection};
use anyhow::Result;
use collector::api::Query;
use collector::api::constants::*;
use collector::cl;
use model::{Version, names};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;

/// A message from the probe.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Calling(String),
    Platforms(usize),
    /// The answers that follow are about a further device.
    Device,
    Answer(u32, Vec<u8>),
    Failed(String),
    Done,
}

struct Probe(Connection);

impl Probe {
    fn send(&mut self, message: &Message) -> Result<()> {
        Ok(self.0.send(message)?)
    }

    /// Returns the answer as text.
    fn ask(&mut self, loader: &Loader, about: Query, question: u32) -> Result<String> {
        let call = format!("{}({})", name(about.function()), names::enumerated(question.into()));
        self.send(&Message::Calling(call))?;
        let Ok(answer) = loader.info_bytes(about, question) else {
            return Ok(String::new());
        };
        let text = String::from_utf8_lossy(&answer).trim_end_matches('\0').into();
        self.send(&Message::Answer(question, answer)).map(|()| text)
    }

    /// Makes the queries that its version and extensions allow. Returns that version, at most `newest`.
    fn describe(
        &mut self,
        loader: &Loader,
        about: Query,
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
        self.send(&Message::Calling("dlopen".into()))?;
        let mut loader = Loader::of_driver(library)?;
        self.send(&Message::Calling(name(cl!(clIcdGetPlatformIDsKHR)).into()))?;
        let platforms = loader.platforms_of_driver()?;
        self.send(&Message::Platforms(platforms.len()))?;
        let Some(&platform) = platforms.get(platform) else { return Ok(()) };
        loader.select_platform(platform);
        let (about, first) =
            (Query::Platform(platform), [CL_PLATFORM_VERSION, CL_PLATFORM_EXTENSIONS]);
        let version =
            self.describe(&loader, about, first, questions::PLATFORM, Version(u8::MAX, 0))?;
        self.send(&Message::Calling(name(cl!(clGetDeviceIDs)).into()))?;
        for device in loader.devices(platform)? {
            self.send(&Message::Device)?;
            let first = [CL_DEVICE_VERSION, CL_DEVICE_EXTENSIONS];
            self.describe(&loader, Query::Device(device), first, questions::DEVICE, version)?;
        }
        Ok(())
    }
}

/// The worker's end. Its job is a driver's library and the position of one of its platforms.
pub fn serve(mut parent: Connection) -> ! {
    if let Some((library, platform)) = parent.receive::<(OsString, usize)>() {
        let mut probe = Probe(parent);
        let outcome = probe.examine(library.as_ref(), platform);
        let last = outcome.map_or_else(|it| Message::Failed(format!("{it:#}")), |()| Message::Done);
        let _ = probe.send(&last);
    }
    worker::exit()
}
