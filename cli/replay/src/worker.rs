//! The process that builds and runs a captured launch.

use crate::job::{Job, Progress, Task};
use crate::recipe::Recipe;
use crate::storage::Storage;
use crate::{capture, compare};
use anyhow::{Context as _, Result};
use machine::opencl::{Context, Handle, Loader, Source};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, Instant};

/// Unless the user says how often, a launch is repeated so many times, or for so long.
const REPEATS: u32 = 10;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(3);

/// A kernel that hangs must not outlive cltrace.
pub fn die_with_parent() {
    // SAFETY: the call takes only a signal's number.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
}

pub fn build(context: &Context, recipe: &Recipe, is_same_device: bool) -> Result<Handle> {
    let mut programs = Vec::new();
    for unit in &recipe.units {
        let program = context.program(&unit.source)?;
        unit.constants
            .iter()
            .try_for_each(|(id, value)| context.specialise(program, *id, value))?;
        let mut options = unit.options(is_same_device);
        if matches!(unit.source, Source::Text(_)) {
            options.extend(b" -cl-kernel-arg-info");
        }
        std::env::set_current_dir(&unit.directory)?;
        // A binary that is linked has been compiled already.
        if recipe.link_options.is_none() || !matches!(unit.source, Source::Binaries(_)) {
            context.build(program, options.trim_ascii(), recipe.link_options.is_some())?;
        }
        programs.push(program);
    }
    match &recipe.link_options {
        Some(options) => context.link(&programs, options),
        None => programs.pop().context("it has no program"),
    }
}

/// What the kernel prints is shown once.
pub fn silence() -> Result<()> {
    let nowhere = std::fs::File::create("/dev/null")?;
    // SAFETY: both descriptors are open, and a null stream stands for all.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::dup2(nowhere.as_raw_fd(), libc::STDOUT_FILENO);
    }
    Ok(())
}

fn work(directory: &Path, progress: &mut Progress) -> Result<()> {
    let (job, loader) = (Job::read(directory)?, Loader::open()?);
    let launch = &job.launch;
    let is_same_device = job.device.as_ref().is_some_and(|it| it.device == launch.device.trim());
    let context = Context::new(&loader, loader.device(job.device.as_ref())?)?;
    let program =
        build(&context, &job.recipe, is_same_device).context("its program does not build")?;
    let kernel = context
        .kernel(program, &launch.name)
        .with_context(|| format!("its program has no kernel `{}`", launch.name))?;
    progress.has_variables = job.recipe.may_have_variables && context.has_variables(program);
    let storage = Storage::new(&context, &launch.regions, job.device.is_some());
    let storage = storage.context("its memory cannot be made")?;
    if let Task::TellAddresses = job.task {
        return storage.addresses().map(|addresses| progress.addresses = addresses);
    }
    for (index, argument) in launch.arguments.iter().enumerate() {
        storage
            .bind(kernel, index, argument)
            .with_context(|| format!("argument {index} cannot be set"))?;
        progress.types.push(context.type_of_argument(kernel, index));
    }
    storage.allow(kernel)?;
    let inputs = if let Task::RunPoisoned(_) = job.task { "poisoned" } else { "before" };
    storage.restore(directory, inputs, &job.left_blank)?;
    progress.has_launched = true;
    progress.save(directory)?;

    let run = || context.launch(kernel, [&launch.offset, &launch.global, &launch.local]);
    let run_again = || storage.restore(directory, inputs, &job.left_blank).and_then(|()| run());
    let first = run().inspect_err(|error| progress.has_launched = !Context::was_refused(error))?;
    progress.overruns = storage.overruns()?;
    progress.save(directory)?;
    silence()?;
    match job.task {
        Task::Time(repeats) => {
            storage.save(directory, "replayed")?;
            // The first run pays for cold caches, and for a compiler that waits until then.
            let began = Instant::now();
            let goes_on =
                |done| repeats.is_some() || done == 0 || began.elapsed() < TIME_FOR_REPEATS;
            let count = if progress.overruns.is_empty() { repeats.unwrap_or(REPEATS) } else { 0 };
            for _ in (0..count).take_while(|&done| goes_on(done)) {
                progress.times.extend(run_again()?);
            }
            progress.times.extend(first.filter(|_| count == 0));
        }
        Task::RunPoisoned(ref outputs) => storage.save(directory, outputs)?,
        Task::Vary(ref regions) => {
            let mut steady = regions.clone();
            for _ in compare::repeats() {
                for region in std::mem::take(&mut steady) {
                    let bytes = storage.read(region)?;
                    match bytes == std::fs::read(capture::file(directory, region, "replayed"))? {
                        true => steady.push(region),
                        false => std::fs::write(capture::file(directory, region, "varied"), bytes)?,
                    }
                }
                if steady.is_empty() {
                    break;
                }
                run_again()?;
            }
        }
        Task::TellAddresses => {}
    }
    Ok(())
}

pub fn run(directory: &Path) -> ! {
    die_with_parent();
    let mut progress = Progress::default();
    match work(directory, &mut progress) {
        Ok(()) => progress.has_finished = true,
        Err(error) => progress.error = Some(format!("{error:#}")),
    }
    let status = progress.save(directory).and_then(|()| silence()).is_err();
    // SAFETY: the call ends the process, without the exit handlers in which drivers may crash.
    unsafe { libc::_exit(status.into()) }
}
