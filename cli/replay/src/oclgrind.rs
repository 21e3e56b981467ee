//! Starts a worker in Oclgrind, the simulator, and says what went wrong there.

use crate::capture::Capture;
use crate::job::{Job, Progress};
use crate::recipe::{Edits, Purpose, Recipe};
use anyhow::{Result, anyhow, ensure};
use collector::format::capture::Launch;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Child, Command};

pub use crate::listing::Listing;

/// Oclgrind's own limits are those of a small device. These let in what any real one has run.
const LIMITS: [(&str, u64); 4] = [
    ("--global-mem-size", u32::MAX as u64),
    ("--constant-mem-size", u32::MAX as u64),
    ("--local-mem-size", 1 << 26),
    ("--max-wgsize", 1 << 16),
];

/// The most work-items in a work-group whose size the application left to the driver.
const GROUP: u64 = 64;

/// A launch that is ready for the simulator.
pub struct Simulation<'a> {
    pub job: Job,
    pub listing: Listing,
    pub directory: &'a Path,
}

impl<'a> Simulation<'a> {
    pub fn new(capture: &'a Capture, edits: &Edits, purpose: Purpose) -> Result<Self> {
        capture.check()?;
        let directory = capture.directory()?;
        let (recipe, listing) = Recipe::of(capture, directory, edits, purpose)?;
        let mut job = Job::new(capture, recipe);
        let Launch { global, local, .. } = &mut job.launch;
        // Left to itself, Oclgrind makes groups of one, in which nothing can race.
        if local.is_empty() {
            let required = capture
                .kernel
                .iter()
                .flat_map(|it| it.resources.values())
                .find_map(|it| it.required_group);
            let first = (1..=GROUP)
                .rev()
                .find(|size| global.first().is_some_and(|items| items % size == 0));
            *local = required
                .unwrap_or([first.unwrap_or(1), 1, 1])
                .into_iter()
                .take(global.len())
                .collect();
        }
        let divides =
            global.iter().zip(&*local).all(|(global, local)| global.checked_rem(*local) == Some(0));
        ensure!(
            divides,
            "the local size {local:?} does not divide the global size {global:?}, as Oclgrind needs; choose one with --local"
        );
        Ok(Self { job, listing, directory })
    }

    pub fn command(&self, flags: &[&str]) -> Result<Command> {
        let mut command = Command::new("oclgrind");
        for (flag, limit) in LIMITS {
            command.args([flag, &limit.to_string()]);
        }
        command.args(flags).args(self.job.post(self.directory)?);
        Ok(command)
    }

    /// Why a worker has not finished.
    pub fn failure(&self, progress: &Progress) -> Option<anyhow::Error> {
        let error = self.translate(progress.error.as_ref()?);
        Some(anyhow!(
            "Oclgrind cannot run this kernel: {error}\nOclgrind simulates OpenCL 1.2 without any vendor's extensions. \
             Edit the kernel to do without what it lacks, and give that to `cltrace replay --source`"
        ))
    }

    /// Puts the names of files into a message of Oclgrind's or of its compiler's.
    pub fn translate(&self, message: &str) -> String {
        static PLACE: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
            regex_lite::Regex::new(r"(?m)\b([Aa]t) line (\d+)( \(column \d+\) of .*:)?|^(?:\S*/unit\d+\S*|input\.cl):(\d+)").expect("it is valid")
        });
        let replace = |found: &regex_lite::Captures| {
            let number = found
                .get(2)
                .or(found.get(4))
                .and_then(|number| number.as_str().parse().ok())
                .unwrap_or(0);
            let is_plain =
                found.get(2).is_some() && found.get(3).is_none() && self.listing.is_main(number);
            match (self.listing.find(number).filter(|_| !is_plain), found.get(1)) {
                (Some((place, _)), Some(at)) => format!("{} {place}", at.as_str()),
                (Some((place, _)), None) => place,
                (None, _) => found[0].into(),
            }
        };
        PLACE.replace_all(message, replace).into()
    }
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!("Oclgrind is not installed, or `oclgrind` is not on the PATH; on Debian and Ubuntu, run `sudo apt install oclgrind`"),
        _ => anyhow!("cannot start oclgrind: {error}"),
    })
}
