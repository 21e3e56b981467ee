//! The process that builds and runs a captured launch.

use super::job::{Job, Progress};
use super::recipe::Recipe;
use super::storage::Storage;
use crate::opencl::{Context, Handle, Loader, Source};
use anyhow::{Context as _, Result, bail};
use collector::api::constants::*;
use collector::cl;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, Instant};

/// Unless the user says how often, a launch is repeated so many times, or for so long.
const REPEATS: u32 = 10;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(3);

/// The device that `wanted` names, or else the one like that of the capture, or else the first.
pub fn choose(loader: &Loader, wanted: Option<&str>, captured: &str) -> Result<(Handle, String)> {
    let mut all = Vec::new();
    for (first, platform) in loader.platforms().unwrap_or_default().into_iter().enumerate() {
        for (second, device) in loader.devices(platform).unwrap_or_default().into_iter().enumerate()
        {
            all.push((
                format!("{first}.{second}"),
                device,
                loader.text(cl!(clGetDeviceInfo), &[device], CL_DEVICE_NAME),
            ));
        }
    }
    let found = match wanted {
        Some(wanted) => (all.iter().find(|(number, ..)| number == wanted)).or_else(|| {
            all.iter().find(|(.., name)| name.to_lowercase().contains(&wanted.to_lowercase()))
        }),
        None => all.iter().find(|(.., name)| name == captured.trim()).or(all.first()),
    };
    let known: Vec<_> = all.iter().map(|(number, _, name)| format!("{number} ({name})")).collect();
    match found {
        Some((_, device, name)) => Ok((*device, name.clone())),
        None if all.is_empty() => bail!(
            "this machine has no OpenCL device; install a driver such as pocl-opencl-icd, or use --step or --sanitize"
        ),
        None => bail!(
            "no device matches {:?}; there are {}",
            wanted.unwrap_or_default(),
            known.join(", ")
        ),
    }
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
    let (device, name) = choose(&loader, job.device.as_deref(), &launch.device)?;
    let is_same_device = *progress.device.insert(name) == launch.device.trim();
    progress.save(directory)?;
    let context = Context::new(&loader, device)?;
    let program =
        build(&context, &job.recipe, is_same_device).context("its program does not build")?;
    let kernel = context
        .kernel(program, &launch.name)
        .with_context(|| format!("its program has no kernel `{}`", launch.name))?;
    let storage = Storage::new(&context, &launch.regions).context("its memory cannot be made")?;
    if job.tells_addresses {
        return storage.addresses().map(|addresses| progress.addresses = addresses);
    }
    for (index, argument) in launch.arguments.iter().enumerate() {
        storage
            .bind(kernel, index, argument)
            .with_context(|| format!("argument {index} cannot be set"))?;
        progress.types.push(context.type_of_argument(kernel, index));
    }
    storage.allow(kernel)?;
    storage.restore(directory, &job.left_blank)?;
    progress.has_launched = true;
    progress.save(directory)?;

    let run = || context.launch(kernel, [&launch.offset, &launch.global, &launch.local]);
    let first = run().inspect_err(|error| progress.has_launched = !Context::was_refused(error))?;
    storage.save(directory)?;
    silence()?;
    // The first run pays for cold caches, and for a compiler that waits until then.
    let began = Instant::now();
    for _ in (0..job.repeats.unwrap_or(REPEATS)).take_while(|&done| {
        job.repeats.is_some() || done == 0 || began.elapsed() < TIME_FOR_REPEATS
    }) {
        storage.restore(directory, &job.left_blank)?;
        progress.times.extend(run()?);
    }
    progress.times.extend(first.filter(|_| job.repeats == Some(0)));
    Ok(())
}

pub fn run(directory: &Path) -> ! {
    let mut progress = Progress::default();
    match work(directory, &mut progress) {
        Ok(()) => progress.has_finished = true,
        Err(error) => progress.error = Some(format!("{error:#}")),
    }
    let status = progress.save(directory).and_then(|()| silence()).is_err();
    // SAFETY: the call ends the process, without the exit handlers in which drivers may crash.
    unsafe { libc::_exit(status.into()) }
}
