//! Learns from the original kernel what a variant has to do, and refuses a launch that cannot be judged.

use super::cases::{Case, Comparer, Contents, Replacements};
use crate::space::Limits;
use anyhow::{Context, Result, bail, ensure};
use collector::api::constants::*;
use collector::format::capture::Side;
use replay::engine::Stopped;
use replay::launch::poison::Poison;
use replay::numbers::compare::Tolerance;
use replay::script::{CHANGES_NOTHING, Data, Slice, Store};
use replay::session::{KernelId, LaunchSession};
use std::time::{Duration, Instant};

pub struct Reference {
    pub comparer: Comparer,
    /// The first has the session's own inputs, and is the one that is timed.
    pub cases: Vec<Case>,
    /// The regions that the original may write.
    pub writable: Vec<usize>,
    /// Those that need their inputs again between two timed runs.
    pub consumed: Vec<usize>,
    pub limits: Limits,
    pub device_memory: u64,
    /// It is short if the driver has the program in its cache.
    pub build_time: Duration,
    /// The first run's, which on some drivers compiles the kernel for its local size.
    pub first_run_time: Duration,
    pub time_ns: u64,
    pub caveats: Vec<String>,
}

/// Runs the original over other inputs.
struct Prober<'a> {
    session: &'a mut LaunchSession,
    kernel: KernelId,
    slice: &'a Slice,
    comparer: &'a Comparer,
    all: Vec<usize>,
    /// The captured inputs, and what the original makes of them.
    sides: [&'a Contents; 2],
    /// Those of the latter.
    hashes: &'a [Data],
    writable: &'a [usize],
    /// A run may have written out of bounds.
    may_have_damaged: bool,
}

/// What the latest run has left. Only the regions that differ from the `likely` ones are fetched.
fn outputs(session: &mut LaunchSession, likely: &Contents, hashes: &[Data]) -> Result<Contents> {
    let found = session.unexpected_outputs(&Vec::from_iter(hashes.iter().enumerate()))?;
    Ok(found
        .into_iter()
        .zip(likely)
        .map(|(own, likely)| own.unwrap_or_else(|| likely.clone()))
        .collect())
}

fn hashes_of(contents: &Contents) -> Vec<Data> {
    contents.iter().map(|it| Data::hashes_of(it)).collect()
}

impl Prober<'_> {
    /// None if it does not end well.
    fn run(&mut self, restores: bool, replacements: &Replacements) -> Result<Option<Contents>> {
        let (session, launch) = (&mut *self.session, &self.slice.launch);
        let mut run = || {
            session.prepare(if restores { &self.all } else { &[] }, replacements)?;
            session.try_launch(self.kernel, &launch.arguments, &launch.sizes)?;
            session
                .overruns_of(self.writable)?
                .is_empty()
                .then(|| outputs(session, self.sides[1], self.hashes))
                .transpose()
        };
        run().or_else(|error| error.downcast::<Stopped>().map(|_| None))
    }

    /// What it makes of inputs that have no effect on its results.
    fn unaffected_by(&mut self, replacements: &Replacements) -> Result<Option<Contents>> {
        if replacements.is_empty() {
            return Ok(Some(self.sides[1].clone()));
        }
        let outputs = self.run(true, replacements)?;
        let outputs =
            outputs.filter(|it| self.comparer.is_unaffected(self.sides, replacements, it));
        self.may_have_damaged |= outputs.is_none();
        Ok(outputs)
    }

    fn poison(&self, regions: &[usize]) -> Replacements {
        let sizes = regions.iter().map(|&it| (it, self.comparer.element_size(it))).collect();
        let inputs =
            Poison::new(self.sides.map(|it| &it[..]), sizes).inputs.into_iter().enumerate();
        inputs.filter(|(region, bytes)| *bytes != self.sides[0][*region]).collect()
    }

    /// Parts the poison into that which the kernel never reads, with its outputs, and the rest.
    fn sort_poison(&mut self) -> Result<(Replacements, Contents, Replacements)> {
        let all = self.poison(self.writable);
        if let Some(outputs) = self.unaffected_by(&all)? {
            return Ok((all, outputs, Vec::new()));
        }
        let (mut unread, mut outputs, mut read) = (Vec::new(), self.sides[1].clone(), Vec::new());
        let count = all.len();
        for one in all {
            unread.push(one);
            match if count > 1 { self.unaffected_by(&unread)? } else { None } {
                Some(found) => outputs = found,
                None => read.extend(unread.pop()),
            }
        }
        // The others are inputs, such as indices, of which the source did not show that they are only read.
        read.retain(|it| self.slice.surely_writes(&self.slice.regions[it.0]));
        Ok((unread, outputs, read))
    }

    /// The outputs for further inputs, unless the original does not give the same twice.
    fn steady_outputs(&mut self, replacements: &Replacements) -> Result<Option<Contents>> {
        self.may_have_damaged = true;
        let Some(first) = self.run(true, replacements)? else { return Ok(None) };
        let second = self.run(true, replacements)?;
        Ok(second.filter(|it| self.comparer.first_difference(&first, it).is_none()))
    }
}

/// A caveat if the original's outputs cannot be held against the captured ones, and an error if they differ.
fn compare_with_capture(
    slice: &Slice,
    store: &mut Store,
    (comparer, outputs): (&Comparer, &Contents),
    is_captured_device: bool,
) -> Result<Option<String>> {
    if let Some(lack) = slice.lack(Side::After) {
        return Ok(Some(format!(
            "the replay was not compared with the application's own outputs: {lack}"
        )));
    }
    let is_same =
        slice.regions.iter().zip(outputs).all(|(region, bytes)| region.contents[1].matches(bytes));
    let captured = (!is_same).then(|| slice.contents(Side::After, store)).transpose()?;
    let Some(difference) = captured.and_then(|it| comparer.first_difference(&it, outputs)) else {
        return Ok(slice
            .circumstances
            .may_reach
            .first()
            .map(|it| format!("the kernel may use {it}, which was not compared")));
    };
    ensure!(
        !is_captured_device,
        "its replay differs from the capture, and `cltrace replay` says more: {}",
        difference.text
    );
    Ok(Some("this device's results differ from the captured ones, so variants were compared with the original's on this device".into()))
}

impl Reference {
    /// Gives the session the inputs of the first case.
    pub fn new(
        session: &mut LaunchSession,
        store: &mut Store,
        tolerance: Tolerance,
    ) -> Result<Self> {
        let (slice, began) = (&session.slice().clone(), Instant::now());
        let (kernel, launch, all) =
            (session.original()?, &slice.launch, Vec::from_iter(0..slice.regions.len()));
        let build_time = began.elapsed();
        ensure!(
            !session.has_variables(kernel)?,
            "its program has variables, which are neither captured nor compared"
        );
        let elements = slice.elements(&session.parameter_types(kernel)?);
        let titles = slice.regions.iter().map(|it| it.title.clone()).collect();
        let comparer = Comparer { titles, elements, tolerance };

        session.prepare(&all, &[])?;
        let began = Instant::now();
        session
            .try_launch(kernel, &launch.arguments, &launch.sizes)
            .context("the original does not run")?;
        let first_run_time = began.elapsed();
        if let Some(overrun) = session.overruns()?.first() {
            bail!("the original {overrun}");
        }
        let before = session.inputs().to_vec();
        let after = outputs(session, &before, &hashes_of(&before))?;
        let hashes = &hashes_of(&after);
        let is_captured_device = slice.script.device.name.as_deref().map(str::trim)
            == Some(&session.device().name.device);
        let (mut time_ns, changed) =
            (u64::MAX, Vec::from_iter((0..all.len()).filter(|&it| before[it] != after[it])));
        for _ in 0..2 {
            session.prepare(&changed, &[])?;
            let time = session.try_launch(kernel, &launch.arguments, &launch.sizes)?;
            time_ns =
                time_ns.min(time.context("the driver does not tell how long a kernel takes")?);
            if let Some(difference) =
                comparer.first_difference(&after, &outputs(session, &after, hashes)?)
            {
                bail!(
                    "its outputs differ from run to run by more than the tolerance: {}",
                    difference.text
                );
            }
        }
        let mut caveats = Vec::from_iter(compare_with_capture(
            slice,
            store,
            (&comparer, &after),
            is_captured_device,
        )?);

        session.set_timeout(Some(Duration::from_secs(10) + (build_time + first_run_time) * 5));
        let writable: Vec<_> = all
            .iter()
            .copied()
            .filter(|it| changed.contains(it) || slice.may_write(&slice.regions[*it]))
            .collect();
        let sides = [&before, &after];
        let mut prober = Prober {
            session,
            kernel,
            slice,
            comparer: &comparer,
            all,
            sides,
            hashes,
            writable: &writable,
            may_have_damaged: false,
        };
        let repeated = prober.run(false, &Vec::new())?;
        let is_repeatable = repeated.as_ref() == Some(&after);
        prober.may_have_damaged = !is_repeatable;
        let (unread, outputs, read) = prober.sort_poison()?;
        let mut inputs = before.clone();
        unread.iter().for_each(|(region, bytes)| inputs[*region].clone_from(bytes));
        let (mut writes, mut cases) =
            (inputs != outputs, vec![Case::new("", Vec::new(), outputs, None)]);
        let varied = before
            .iter()
            .enumerate()
            .filter_map(|(region, bytes)| Some((region, comparer.varied(region, bytes)?)));
        let mut varied: Replacements = varied.collect();
        if !varied.is_empty() && prober.unaffected_by(&varied)?.is_some() {
            varied.clear();
        }
        prober.session.set_inputs(inputs.clone());
        for (replacements, when) in [
            (read, "with other values in the numbers that the launch left unchanged"),
            (varied, "with varied numbers in the inputs that were uniform"),
        ] {
            match if replacements.is_empty() {
                continue;
            } else {
                prober.steady_outputs(&replacements)?
            } {
                Some(outputs) => {
                    let input = |region| {
                        replacements
                            .iter()
                            .find(|it| it.0 == region)
                            .map_or(&inputs[region], |it| &it.1)
                    };
                    writes |= (0..inputs.len()).any(|region| *input(region) != outputs[region]);
                    cases.push(Case::new(when, replacements, outputs, cases.first()));
                }
                None => caveats.push(format!(
                    "variants were not compared {when}, because the original is not steady then"
                )),
            }
        }
        ensure!(writes, CHANGES_NOTHING);

        let (may_have_damaged, limits) = (prober.may_have_damaged, Limits::of(session)?);
        let device_memory = session.device_number(CL_DEVICE_GLOBAL_MEM_SIZE)?.unwrap_or(u64::MAX);
        if may_have_damaged && limits.is_cpu {
            session.stop();
        }
        Ok(Self {
            comparer,
            cases,
            writable,
            consumed: if is_repeatable { Vec::new() } else { changed },
            limits,
            device_memory,
            build_time,
            first_run_time,
            time_ns,
            caveats,
        })
    }
}
