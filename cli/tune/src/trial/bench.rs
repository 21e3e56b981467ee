//! Builds, checks and times variants in one interpreter, and survives whatever they do to it.

use super::reference::Reference;
use crate::result::Verdict;
use crate::subject;
use crate::variant::Variant;
use anyhow::Result;
use collector::overrides::ProgramChange;
use parking_lot::{Mutex, RwLock};
use replay::engine::Stopped;
use replay::session::{KernelId, LaunchSession, Refused};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How many programs an interpreter keeps.
const KEPT_BUILDS: usize = 16;

/// In the search a variant is timed up to so often, unless that takes longer than `TIME_FOR_RUNS`.
const RUNS: usize = 7;
const TIME_FOR_RUNS: Duration = Duration::from_millis(30);

/// What the benches on one device share.
#[derive(Default)]
pub struct Turns {
    /// A timed run has it alone. On a CPU the other work shares it, and on a GPU any launch has it alone.
    device: RwLock<()>,
    /// The programs that do not build, with the reasons.
    refused: Mutex<FxHashMap<ProgramChange, String>>,
}

#[derive(Clone)]
pub struct Failure {
    pub verdict: Verdict,
    pub reason: String,
    pub may_be_rounding: bool,
}

impl Failure {
    pub fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, reason: reason.into(), may_be_rounding: false }
    }

    /// Fails itself for an error that is not the variant's.
    pub fn of(error: anyhow::Error) -> Result<Self> {
        Ok(match error.downcast_ref::<Refused>() {
            Some(refusal) => Self::new(Verdict::Refused, refusal.to_string()),
            None if error.is::<Stopped>() => Self::new(Verdict::Fault, format!("{error:#}")),
            None => return Err(error),
        })
    }
}

/// A variant's times, or why it cannot win.
pub type Trial = Result<Vec<u64>, Failure>;

/// Which memory is compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Writable,
    All,
}

pub struct Bench<'a> {
    pub session: LaunchSession,
    pub reference: &'a Reference,
    turns: &'a Turns,
    /// The user's limit on one run.
    timeout: Option<Duration>,
    /// The latest last.
    built: VecDeque<(ProgramChange, KernelId)>,
    /// The regions that may not hold the first case's inputs.
    dirty: Vec<usize>,
    /// A wrong variant has run in this interpreter, and may have damaged it.
    is_suspect: bool,
    longest_build: Duration,
}

/// The line of a build log that tells most.
fn gist(log: &str) -> &str {
    let mut lines = log.lines().map(str::trim);
    lines
        .clone()
        .skip(1)
        .find(|it| it.to_lowercase().contains("error"))
        .or(lines.next())
        .unwrap_or_default()
}

impl<'a> Bench<'a> {
    pub fn new(
        session: LaunchSession,
        reference: &'a Reference,
        turns: &'a Turns,
        timeout: Option<Duration>,
    ) -> Self {
        let dirty = (0..session.inputs().len()).collect();
        Self {
            session,
            reference,
            turns,
            timeout,
            built: VecDeque::new(),
            dirty,
            is_suspect: false,
            longest_build: reference.build_time,
        }
    }

    /// Another for the same launch. Its interpreter starts on the thread that first uses it.
    pub fn sibling(&self) -> Result<Self> {
        Ok(Self::new(self.session.sibling()?, self.reference, self.turns, self.timeout))
    }

    /// Has the next request start a new interpreter, if a wrong variant may have damaged this one.
    pub fn renew_if_suspect(&mut self) {
        if std::mem::take(&mut self.is_suspect) {
            self.session.stop();
        }
    }

    fn allow_for_builds(&mut self) {
        self.session.set_timeout(Some(Duration::from_secs(120) + self.reference.build_time * 20));
    }

    fn kernel(&mut self, variant: &Variant) -> Result<KernelId> {
        self.allow_for_builds();
        let change = &variant.program;
        if change.is_empty() {
            return self.session.original();
        } else if let Some(known) = self.built.iter().find(|it| it.0 == *change) {
            return Ok(known.1);
        } else if let Some(reason) = self.turns.refused.lock().get(change) {
            return Err(Refused(reason.clone()).into());
        }
        if let Some((_, oldest)) =
            (self.built.len() >= KEPT_BUILDS).then(|| self.built.pop_front()).flatten()
        {
            self.session.release(oldest)?;
        }
        let program = subject::program_of(self.session.slice(), variant)?;
        let (recipe, began) = (self.session.recipe_of(&program)?, Instant::now());
        let kernel =
            self.session.build(&recipe).map_err(|error| match error.downcast::<Refused>() {
                Ok(Refused(log)) => {
                    let reason = format!("it does not build: {}", gist(&log));
                    self.turns.refused.lock().insert(change.clone(), reason.clone());
                    Refused(reason).into()
                }
                Err(error) => error,
            })?;
        self.longest_build = self.longest_build.max(began.elapsed());
        self.built.push_back((change.clone(), kernel));
        Ok(kernel)
    }

    fn launch(&mut self, kernel: KernelId, variant: &Variant) -> Result<u64> {
        let Reference { limits, first_run_time, time_ns, .. } = self.reference;
        // CPU drivers compile a kernel at its first launch with each local size.
        let compiling = if limits.is_cpu {
            Duration::from_secs(8) + (self.longest_build + *first_run_time) * 5
        } else {
            Duration::ZERO
        };
        let own = Duration::from_secs(2) + compiling + Duration::from_nanos(*time_ns) * 30;
        // A new interpreter builds the kernel again, which must not count.
        self.session.provide(kernel)?;
        self.session.set_timeout(Some(self.timeout.unwrap_or(own)));
        let arguments = variant.arguments(&self.session.slice().launch);
        let time = self.session.try_launch(kernel, &arguments, &variant.sizes);
        self.allow_for_builds();
        Ok(time?.unwrap_or(u64::MAX))
    }

    fn compare(&mut self, variant: &Variant, depth: Depth) -> Result<Option<Failure>> {
        let (reference, turns) = (self.reference, self.turns);
        let _shared = reference.limits.is_cpu.then(|| turns.device.read());
        let (kernel, all) = (self.kernel(variant)?, Vec::from_iter(0..self.session.inputs().len()));
        let regions = if depth == Depth::All || variant.source_file.is_some() {
            &all
        } else {
            &reference.writable
        };
        // The first case comes last, and leaves the memory ready for timing.
        for case in reference.cases.iter().rev() {
            self.session
                .prepare(&std::mem::replace(&mut self.dirty, all.clone()), &case.replacements)?;
            let turn = (!reference.limits.is_cpu).then(|| turns.device.write());
            self.launch(kernel, variant)?;
            drop(turn);
            let prefix =
                if case.when.is_empty() { String::new() } else { format!("{}, ", case.when) };
            if let Some(overrun) = self.session.overruns_of(regions)?.first() {
                return Ok(Some(Failure::new(Verdict::Fault, format!("{prefix}it {overrun}"))));
            }
            let expected: Vec<_> = regions.iter().map(|&it| (it, &case.expected[it].1)).collect();
            for (&region, found) in regions.iter().zip(self.session.unexpected_outputs(&expected)?)
            {
                let difference = found.and_then(|it| {
                    reference.comparer.difference(region, &case.expected[region].0, &it)
                });
                if let Some(difference) = difference {
                    let failure = Failure::new(Verdict::Differs, prefix + &difference.text);
                    return Ok(Some(Failure {
                        may_be_rounding: difference.may_be_rounding,
                        ..failure
                    }));
                }
            }
            self.dirty.retain(|region| {
                reference.writable.contains(region)
                    || case.replacements.iter().any(|it| it.0 == *region)
            });
        }
        Ok(None)
    }

    /// Why a variant is wrong, if it is.
    pub fn check(&mut self, variant: &Variant, depth: Depth) -> Result<Option<Failure>> {
        let began = Instant::now();
        let failure = self.compare(variant, depth).or_else(|error| Failure::of(error).map(Some))?;
        let Some(failure) = failure else { return Ok(None) };
        let was_suspect = self.is_suspect;
        match failure.verdict {
            Verdict::Fault => {
                self.session.stop();
                self.is_suspect = false;
            }
            // On a CPU a kernel runs in the interpreter's own memory.
            Verdict::Differs => self.is_suspect = self.reference.limits.is_cpu,
            Verdict::Refused | Verdict::Equal => {}
        }
        let may_be_innocent = was_suspect
            && failure.verdict == Verdict::Fault
            && began.elapsed() < Duration::from_secs(10);
        if may_be_innocent { self.check(variant, depth) } else { Ok(Some(failure)) }
    }

    /// One run of a variant that has passed [`Self::check`].
    pub fn time_once(&mut self, variant: &Variant) -> Result<u64> {
        let kernel = self.kernel(variant)?;
        self.session.prepare(&self.reference.consumed, &[])?;
        self.launch(kernel, variant)
    }

    /// Checks a variant, and times it more often the closer it comes to the best time so far.
    pub fn try_variant(&mut self, variant: &Variant, best_ns: u64) -> Result<Trial> {
        if let Some(failure) = self.check(variant, Depth::Writable)? {
            return Ok(Err(failure));
        }
        let _alone = self.turns.device.write();
        let (began, mut times) = (Instant::now(), Vec::new());
        loop {
            match self.time_once(variant) {
                Ok(time) => times.push(time),
                Err(error) => return Failure::of(error).map(Err),
            }
            let is_hopeless = times.iter().all(|it| it / 2 > best_ns);
            let least = if is_hopeless { 1 } else { 3 };
            if times.len() >= RUNS
                || (times.len() >= least && began.elapsed() > TIME_FOR_RUNS)
                || (is_hopeless && times.len() >= 2)
            {
                return Ok(Ok(times));
            }
        }
    }
}
