//! Profiles one captured launch: times it, counts it, and has it judged.

use crate::advice::Adviser;
use crate::compiled::Compiled;
use crate::counting::{Counter, Counts};
use crate::demand::Facts;
use crate::limits::Prices;
use crate::peaks::Peaks;
use crate::report::{LaunchProfile, Section};
use crate::target::{Family, Target};
use crate::{local_size, totals};
use anyhow::{Context, Result, anyhow};
use collector::api::constants::*;
use kernel::count::{self, Counted};
use kernel::hardware::Resources;
use replay::engine::Stopped;
use replay::script::{Edits, Slice};
use replay::session::{KernelId, LaunchSession, Restore, Run};
use std::time::{Duration, Instant};
use terminal::{Progress, units};

/// The unchanged kernel is timed so many times, or for so long.
const REPEATS: u32 = 15;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(1);

/// The options that make math functions faster. The first that a launch has counts.
const MATH_OPTIONS: [&str; 2] = ["-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"];

/// The registers of a core of any NVIDIA GPU.
const NVIDIA_REGISTERS: u64 = 1 << 16;

/// A build or a run of the counting kernel gets this long, and a thousand times the launch's own time.
const TIME_FOR_COUNTING: Duration = Duration::from_secs(300);

const STAGES: u64 = 4;

pub struct Profiler<'a> {
    pub session: &'a mut LaunchSession,
    /// The GPU to judge it for, in place of the device that runs it.
    pub modelled: Option<&'a Target>,
    /// The device's peaks are to be measured again.
    pub forgets_peaks: bool,
    /// The profile is to have the instructions of the machine code, and not only their sums.
    pub lists_instructions: bool,
    /// Its data is to have them, even if its text has not.
    pub keeps_instructions: bool,
    /// The file for Nsight Compute's report, if hardware counters are wanted.
    pub counters: Option<isa::counters::ReportFile>,
    pub progress: &'a Progress,
}

/// The name of each argument that is an image, with the bytes of a pixel and of the whole.
fn images(slice: &Slice) -> Vec<(String, u64, u64)> {
    let mut all = Vec::new();
    for region in &slice.regions {
        let memory = slice.memory(region);
        let uses =
            region.arguments.iter().filter_map(|it| Some((it.0, memory.image?.pixel, memory.size)));
        all.extend(uses);
    }
    all.sort_unstable();
    all.into_iter()
        .map(|(index, pixel, size)| (slice.launch.argument_name(index), pixel, size))
        .collect()
}

fn median(sorted: &[u64]) -> Option<u64> {
    sorted.get(sorted.len() / 2).copied()
}

impl Profiler<'_> {
    fn is_on_cpu(&mut self) -> Result<bool> {
        Ok(self
            .session
            .device_number(CL_DEVICE_TYPE)?
            .is_some_and(|it| it & CL_DEVICE_TYPE_CPU != 0))
    }

    /// That of the device itself.
    fn own_target(&mut self, compiled: &Compiled) -> Result<Target> {
        if self.is_on_cpu()? {
            return Ok(Target::cpu());
        }
        let cache_line = self.session.device_number(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE)?;
        Ok(Target::of_gpu(&self.session.architecture()?, &compiled.resources, cache_line))
    }

    fn time(&mut self, kernel: KernelId) -> Result<Vec<u64>> {
        let run = Run { restore: Restore::Changed, ..Run::default() };
        self.session
            .time(kernel, &run, REPEATS, TIME_FOR_REPEATS)
            .map_err(|error| self.explained(error))
    }

    fn explained(&self, error: anyhow::Error) -> anyhow::Error {
        error
            .downcast_ref::<Stopped>()
            .map(|it| anyhow!(it.explain(self.session.slice())))
            .unwrap_or(error)
    }

    /// The launch's sizes, with a local size.
    fn sizes(
        &mut self,
        compiled: &Compiled,
        required: Option<[u64; 3]>,
        notes: &mut Vec<String>,
    ) -> Result<[Vec<u64>; 3]> {
        let [offset, global, mut local] = self.session.slice().launch.sizes.clone();
        if let Some(required) = required.filter(|_| local.is_empty()) {
            local = required.into_iter().take(global.len()).collect();
        }
        if local.is_empty() {
            local = match (&compiled.local_size, self.modelled) {
                (Some(chosen), _) => chosen.clone(),
                (None, Some(_)) => local_size::assumed(&global),
                (None, None) => local_size::of_driver(
                    self.session,
                    &global,
                    compiled.resources.max_group.unwrap_or(u64::MAX),
                )?,
            };
            notes.push(format!(
                "the application leaves the local size to the driver; the counts are for {}",
                units::sizes(&local)
            ));
        }
        Ok([offset, global, local])
    }

    fn count(
        &mut self,
        target: &Target,
        compiled: &mut Compiled,
        profile: &mut LaunchProfile,
    ) -> Result<(Counted, Counts, [Vec<u64>; 3])> {
        let program = self.session.syntax()?;
        let kernel = program.kernel(&self.session.slice().launch.name)?;
        let counted = count::rewrite(&program, kernel)?;
        let sizes =
            self.sizes(compiled, program[kernel].required_work_group_size, &mut profile.notes)?;
        anyhow::ensure!(!sizes[1].contains(&0), "it has no work-items");
        let (mut recipe, own) =
            (self.session.rewritten(counted.source.clone())?, self.own_target(compiled)?);
        if own.family == Family::Nvidia {
            // Counting takes more registers, and the work-group must still fit.
            let items = sizes[2].iter().product::<u64>().next_multiple_of(128);
            recipe = recipe.with_options(format!(
                "-cl-nv-maxrregcount={}",
                (NVIDIA_REGISTERS / items / 8 * 8).min(248)
            ));
        }
        let kernel = self
            .session
            .build(&recipe)
            .context("the driver refuses the kernel with counters in it")?;
        self.progress.progress("counting", 2, STAGES);
        let counter = Counter {
            session: self.session,
            kernel,
            counted: &counted,
            target,
            sizes: &sizes,
            is_on_cpu: own.is_cpu(),
        };
        let counts = counter.run_all().map_err(|error| self.explained(error))?;
        if let Some(capability) = self.modelled.and_then(Target::capability) {
            compiled.bound_occupancy(
                capability,
                self.session.resources(kernel)?.local_memory,
                &sizes[2],
            );
        }
        Ok((counted, counts, sizes))
    }

    /// The share of its time that the kernel saves if its constants are floats. The two take turns, so that
    /// a change in the device's speed affects both.
    fn gain_with_floats(&mut self) -> Result<Option<f64>> {
        let recipe =
            self.session.recipe(&Edits::default())?.with_options("-cl-single-precision-constant");
        let kernels = [self.session.original()?, self.session.build(&recipe)?];
        let (run, began, mut fastest) =
            (Run { restore: Restore::All, ..Run::default() }, Instant::now(), [u64::MAX; 2]);
        for _ in (0..REPEATS).take_while(|&done| done < 3 || began.elapsed() < TIME_FOR_REPEATS) {
            for (kernel, fastest) in kernels.into_iter().zip(&mut fastest) {
                *fastest = self.session.run(kernel, &run)?.map_or(*fastest, |it| it.min(*fastest));
            }
        }
        Ok((fastest[0] < u64::MAX).then(|| 1.0 - fastest[1] as f64 / fastest[0].max(1) as f64))
    }

    fn judge(
        &mut self,
        facts: Facts,
        compiled: &Compiled,
        sizes: &[Vec<u64>; 3],
        profile: &mut LaunchProfile,
    ) -> Result<()> {
        let cores = match self.modelled {
            Some(target) => (target.usual_cores(), "compute units"),
            None => {
                let units =
                    self.session.device_number(CL_DEVICE_MAX_COMPUTE_UNITS)?.unwrap_or(1).max(1);
                let cores = self.session.architecture()?.cores(units, &compiled.resources);
                cores.map_or((units, "compute units"), |it| (it.count, it.name))
            }
        };
        let is_widened = facts.counted.work.values().any(|it| it.widened_operations > 0);
        let can_try = is_widened && !facts.counted.wants_doubles && profile.time_ns.is_some();
        let gain_with_floats = if can_try { self.gain_with_floats().unwrap_or(None) } else { None };
        let site = self.session.slice().circumstances.site.as_ref();
        let location = site.and_then(|it| it.location().file_and_line.clone());
        let options =
            String::from_utf8_lossy(self.session.program()?.options.as_deref().unwrap_or_default());
        let math_option =
            MATH_OPTIONS.into_iter().find(|it| options.contains(it)).unwrap_or_default();

        self.progress.progress("measuring the device's peaks", 3, STAGES);
        let mut peaks =
            profile.time_ns.map(|_| Peaks::open(self.session, facts.target)).transpose()?;
        peaks.iter_mut().filter(|_| self.forgets_peaks).for_each(Peaks::forget);
        let measured = peaks.as_mut().map(|peaks| (peaks, &mut *self.session));
        let mut prices = Prices { measured, math_option, failures: Default::default() };
        Adviser { facts, compiled, sizes, cores, gain_with_floats, location }
            .advise(profile, &mut prices);
        profile.unexamined.extend(prices.failures);
        Ok(())
    }

    /// `told` is what the driver's queries say of the kernel.
    fn machine_code(&mut self, told: Resources, profile: &mut LaunchProfile) -> Compiled {
        match isa::machine_code(self.session, self.modelled.map(|it| &it.name[..])) {
            Ok(code) => {
                let listing = self.lists_instructions.then(|| code.listing());
                let (summary, data) =
                    (code.summary(), code.json(self.lists_instructions || self.keeps_instructions));
                profile.machine_code =
                    Some(Section { text: summary + &listing.unwrap_or_default(), data });
                Compiled::of(code, told)
            }
            Err(error) => {
                profile.notes.push(format!("no machine code: {error:#}"));
                Compiled::without_code(told)
            }
        }
    }

    fn add_counters(&mut self, profile: &mut LaunchProfile) {
        let Some(report) = &self.counters else { return };
        self.progress.progress("reading the hardware's counters", STAGES, STAGES);
        match isa::counters(self.session, report) {
            Ok(counters) => {
                profile.counters = Some(Section { text: counters.text(), data: counters.json() })
            }
            Err(error) => profile.notes.push(format!("no hardware counters: {error:#}")),
        }
    }

    /// It fails only if the unchanged kernel does not run. What else goes wrong is among the `unexamined`.
    pub fn run(mut self) -> Result<LaunchProfile> {
        let launch = self.session.slice().launch.clone();
        let mut profile = LaunchProfile {
            kernel: launch.name.to_string(),
            launch: launch.ordinal,
            device: self.session.device().name.device.clone(),
            global_size: launch.sizes[1].clone(),
            local_size: Some(launch.sizes[2].clone()).filter(|it| !it.is_empty()),
            ..LaunchProfile::default()
        };
        self.progress.progress("timing", 0, STAGES);
        let mut told = Resources::default();
        if self.modelled.is_none() {
            let kernel = self.session.original()?;
            told = self.session.resources(kernel)?;
            profile.times_ns = self.time(kernel)?;
            // Some drivers say that every command takes one nanosecond.
            profile.time_ns = median(&profile.times_ns).filter(|&it| it > 1);
            profile.unexamined.extend(
                profile
                    .time_ns
                    .is_none()
                    .then(|| "its time, which the driver does not tell".into()),
            );
        }
        let mut compiled = self.machine_code(told, &mut profile);
        let target = self.modelled.cloned().map_or_else(|| self.own_target(&compiled), Ok)?;
        profile.target = Some(target.clone());

        self.progress.progress("building it with counters", 1, STAGES);
        self.session.set_timeout(Some(
            TIME_FOR_COUNTING + 1000 * Duration::from_nanos(profile.time_ns.unwrap_or(0)),
        ));
        match self.count(&target, &mut compiled, &mut profile) {
            Ok((counted, counts, sizes)) => {
                let images = images(self.session.slice());
                let facts =
                    Facts { counted: &counted, counts: &counts, target: &target, images: &images };
                totals::add_counts(&mut profile, &facts);
                profile.local_size = Some(sizes[2].clone());
                self.judge(facts, &compiled, &sizes, &mut profile)?;
            }
            Err(error) => {
                profile.verdict =
                    "What bounds it cannot be told, since it cannot be counted.".into();
                profile.unexamined.push(format!("its lines: {error:#}"));
            }
        }
        self.session.set_timeout(None);
        self.add_counters(&mut profile);
        Ok(profile)
    }
}
