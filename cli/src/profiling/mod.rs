//! Chooses the launches to profile, of a trace or of an application that it runs. It does the same on
//! the user's machine and on a server.

pub mod files;
mod options;
mod profiles;
mod recording;

pub use options::Options;

use crate::launch::application::{Application, Recording};
use anyhow::{Result, bail, ensure};
use files::Files;
use model::Trace;
use profile::typical::{self, KernelHistory};
use profiles::Profiles;
use recording::{Recorded, Recorder};
use replay::read::{self, Launches};
use std::process::{ExitCode, Stdio};
use terminal::Progress;

pub fn of_trace(options: &Options, files: &Files) -> Result<ExitCode> {
    profile(options, files, None, false)
}

/// `name_files` is called once the application has left its trace.
pub fn of_application(
    options: &Options,
    application: Application,
    runs_once: bool,
    name_files: impl FnOnce(&Recording) -> Result<Files>,
) -> Result<ExitCode> {
    let is_own = application.settings.get(&collector::options::CAPTURE).is_none();
    // What the application prints must not get into the JSON.
    let printed =
        if options.json { || std::io::stderr().into() } else { Stdio::inherit as fn() -> _ };
    let recorder = Recorder { wanted: &options.wanted()?, runs_once, printed };
    match recorder.record(application)? {
        Ok(Recorded { recording, kernels }) => {
            profile(options, &name_files(&recording)?, kernels, is_own)
        }
        Err(status) => Ok(status.into()),
    }
}

/// `timed` are the kernels of an earlier run, if there was one. With `is_own` the captures are ours, and
/// only the typical ones among them are profiled.
fn profile(
    options: &Options,
    files: &Files,
    timed: Option<Vec<KernelHistory>>,
    is_own: bool,
) -> Result<ExitCode> {
    let (path, progress, wanted) = (&files.trace, Progress::new(), options.wanted()?);
    let trace = Trace::open_as(&[files.stored_trace().into()], &[path.into()], &[], &progress)?;
    let (kernels, has_captures) = typical::kernels(&trace, &progress)?;
    let is_whole = read::is_whole(&trace);
    if !has_captures && !is_whole {
        ensure!(timed.is_none(), "the second run had other launches than the first; try --once");
        recording::choose(&kernels, &wanted)?;
        ensure!(!is_own, "the application had no such launch");
        bail!(
            "{path:?} has no captured launch; `cltrace profile -- APP` captures and profiles those that matter"
        );
    }
    let has_ordinals = wanted.iter().any(|it| it.ordinals.is_some());
    let takes_typical = (is_own || is_whole) && !has_ordinals;
    let only = if let [only] = &wanted[..] { Some(only) } else { None };
    let launches = (!is_whole || !takes_typical)
        .then(|| Launches::find(path, &trace, only, &progress))
        .transpose()?;
    drop(progress);

    let shares = timed.as_deref().unwrap_or(&kernels);
    let mut profiles = Profiles::new(options, files, shares)?;
    if takes_typical {
        for chosen in recording::choose(shares, &wanted)? {
            let kernel = kernels.iter().find(|it| it.name == chosen.name).unwrap_or(chosen);
            profiles.add_typical(&trace, kernel, launches.as_ref())?;
        }
        return profiles.conclude();
    }
    for slice in launches.iter().flat_map(|it| it.slices(&trace)) {
        let slice = slice?;
        if wanted.is_empty()
            || wanted.iter().any(|it| it.matches(&slice.launch.name, slice.launch.ordinal))
        {
            profiles.add(&trace, &slice)?;
        }
    }
    ensure!(!profiles.is_empty(), "{path:?} has no captured launch of those kernels");
    profiles.conclude()
}
