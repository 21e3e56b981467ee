//! Runs one launch with the interpreter under Oclgrind, the simulator.

mod faults;
pub mod whole;

use crate::engine::{Runner, Stopped};
use crate::program::listing::Listing;
use crate::program::recipe::{Purpose, Recipe};
use crate::scratch::Scratch;
use crate::script::{Edits, Launch, Slice, Store};
use anyhow::{Result, anyhow, ensure};
use collector::format::capture::Side;
use machine::worker::{Role, Worker};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::process::Command;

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
pub struct Simulation {
    pub slice: Slice,
    pub listing: Listing,
    recipe: Recipe,
    /// By region.
    inputs: Vec<Vec<u8>>,
    scratch: Scratch,
}

/// Left to itself, Oclgrind makes work-groups of one work-item, in which nothing can race.
fn local_size(launch: &Launch) -> Result<Vec<u64>> {
    let [_, global, mut local] = launch.sizes.clone();
    if local.is_empty() {
        let required = launch.kernel.resources.values().find_map(|it| it.required_group);
        let first = (1..=GROUP).rev().find(|size| global.first().is_some_and(|it| it % size == 0));
        local = required.unwrap_or([first.unwrap_or(1), 1, 1]).into();
        local.truncate(global.len());
    }
    ensure!(
        global.iter().zip(&local).all(|(global, local)| global.checked_rem(*local) == Some(0)),
        "the local size {local:?} does not divide the global size {global:?}, as Oclgrind needs; choose one with --local"
    );
    Ok(local)
}

fn cannot_start(error: std::io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::NotFound => anyhow!(
            "Oclgrind is not installed, or `oclgrind` is not on the PATH; on Debian and Ubuntu, run `sudo apt install oclgrind`"
        ),
        _ => anyhow!("cannot start oclgrind: {error}"),
    }
}

pub fn check_installed() -> Result<()> {
    Command::new("oclgrind").arg("--version").output().map(drop).map_err(cannot_start)
}

/// The command for an interpreter under Oclgrind with these flags. The caller sets its streams.
pub fn command(flags: &[&str]) -> Result<Command> {
    let mut command = Command::new("oclgrind");
    for (flag, limit) in LIMITS {
        command.args([flag, &limit.to_string()]);
    }
    command.args(flags).env_remove("OCLGRIND_LOG");
    Ok(Worker::command_under(command, Role::Interpreter)?)
}

impl Simulation {
    pub fn new(slice: &Slice, store: &mut Store, purpose: Purpose) -> Result<Self> {
        slice.check()?;
        let (inputs, scratch) = (slice.contents(Side::Before, store)?, Scratch::new()?);
        let (recipe, listing) = slice.recipe(scratch.path(), purpose)?;
        let edits = Edits { local: Some(local_size(&slice.launch)?), ..Edits::default() };
        let slice = slice.without_svm(&inputs).map_err(|error| cannot_run(&error.to_string()))?;
        Ok(Self { slice: slice.edited(&edits)?, listing, recipe, inputs, scratch })
    }

    /// Sends the whole launch to a new interpreter, and returns without waiting for it. Regions that no
    /// command had touched get their captured bytes only if `fills_fresh`.
    pub fn start(&self, command: Command, fills_fresh: bool) -> Result<Runner> {
        let (worker, slice) = (Worker::start(command).map_err(cannot_start)?, &self.slice);
        let mut runner = Runner::connect(worker, None, &slice.script.device)?;
        runner.create_memory(slice)?;
        // Oclgrind loses track of what is initialised when a buffer is written in parts.
        let mut roots = BTreeMap::<_, Vec<u8>>::new();
        let regions = slice.regions.iter().zip(&self.inputs);
        for (region, bytes) in regions.filter(|(region, _)| fills_fresh || !region.is_fresh) {
            let (root, [[origin, ..], _]) = slice.script.owner(region.name);
            let whole = roots.entry(root).or_default();
            whole.resize(slice.script.memories[&root].size as usize, 0);
            whole[origin as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        roots.into_iter().try_for_each(|(root, bytes)| runner.write(&slice.script, root, bytes))?;
        runner.load_kernel(slice, Some(&self.recipe))?;
        runner.begin_launch(slice)?;
        runner.close()?;
        Ok(runner)
    }

    /// Puts an interpreter's failure into the user's terms. Any other error stays as it is.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match error.downcast::<Stopped>() {
            Ok(stopped) => cannot_run(&self.translate(&stopped.explain(&self.slice))),
            Err(other) => other,
        }
    }

    /// Why a run did not get to its end: what Oclgrind has called `fatal`, or else how the interpreter
    /// stopped. The outer error is any other, such as that Oclgrind is missing.
    pub fn failure(&self, run: Result<()>, fatal: Option<String>) -> Result<Option<anyhow::Error>> {
        match (run, fatal) {
            (Err(error), _) if !error.is::<Stopped>() => Err(error),
            (_, Some(fatal)) => Ok(Some(cannot_run(&self.translate(&fatal)))),
            (run, None) => Ok(run.err().map(|error| self.explain(error))),
        }
    }

    /// Puts the names of files into a message of Oclgrind's or of its compiler's.
    pub fn translate(&self, message: &str) -> String {
        static PLACE: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
            regex_lite::Regex::new(r"(?m)\b([Aa]t) line (\d+)( \(column \d+\) of .*:)?|^(?:\S*/unit\d+\S*|input\.cl):(\d+)").expect("it is valid")
        });
        let replace = |found: &regex_lite::Captures| {
            let number = found.get(2).or(found.get(4));
            let number = number.and_then(|number| number.as_str().parse().ok()).unwrap_or(0);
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

fn cannot_run(cause: &str) -> anyhow::Error {
    anyhow!(
        "Oclgrind cannot run this kernel: {cause}\nOclgrind simulates OpenCL 1.2 without any vendor's extensions. \
         Edit the kernel to do without what it lacks, and give that to `cltrace replay --source`"
    )
}
