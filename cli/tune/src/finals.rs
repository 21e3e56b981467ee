//! Chooses the winner among the variants that the search found equal: the fastest whose gain is real, that passes
//! the sanitizer's checks, and that is equal on the kernel's other launches too.

use crate::exploration::Tried;
use crate::guard::{Guard, Passed};
use crate::kernels;
use crate::race::Race;
use crate::request::Request;
use crate::result::{OtherLaunch, Speedup};
use crate::space::Space;
use crate::subject::Subject;
use crate::trial::{Bench, Depth, Failure, Reference, Turns};
use crate::variant::Variant;
use anyhow::{Context, Result, bail};
use model::Trace;
use replay::engine::Zones;
use replay::script::Store;
use replay::session::LaunchSession;
use std::path::Path;
use std::time::{Duration, Instant};
use terminal::Progress;

const FINALISTS: usize = 4;

/// How often the next fastest take the places of finalists that turn out to be wrong.
const MAX_HEATS: usize = 8;

/// The most time for a race on another launch.
const TIME_FOR_OTHER: Duration = Duration::from_secs(1);

pub struct Finals<'a> {
    pub request: &'a Request,
    pub trace: &'a Trace,
    pub library: &'a Path,
    pub subject: &'a Subject,
    pub others: &'a [Subject],
    pub space: &'a Space,
    pub bench: Bench<'a>,
    /// The most time for one race, beyond its first rounds.
    pub time_for_race: Duration,
}

/// What a variant does on one of [`Finals::others`].
pub struct Confirmation {
    pub report: OtherLaunch,
    /// The variant with that launch's sizes, if it is equal there.
    pub variant: Option<Variant>,
}

pub struct Winner {
    /// Among those that were tried.
    pub position: usize,
    pub checks: Vec<String>,
    /// In the order of [`Finals::others`].
    pub confirmations: Vec<Confirmation>,
}

#[derive(Default)]
pub struct Outcome {
    pub winner: Option<Winner>,
    pub original_ns: Vec<u64>,
    /// Those of the last race's finalists, by their positions.
    pub speedups: Vec<(usize, Speedup)>,
    pub caveats: Vec<String>,
}

/// The error has the contestant that failed.
fn race(
    bench: &mut Bench,
    contestants: &[&Variant],
    time: Duration,
) -> Result<Race, (usize, anyhow::Error)> {
    let deadline = Instant::now() + time;
    let launch = |it: usize| bench.time_once(contestants[it]).map_err(|error| (it, error));
    Race::run(contestants.len(), || Instant::now() < deadline, launch)
}

fn check_original(bench: &mut Bench, original: &Variant) -> Result<()> {
    match bench.check(original, Depth::All)? {
        Some(failure) => {
            bail!("the original does not always give the same results: {}", failure.reason)
        }
        None => Ok(()),
    }
}

impl Finals<'_> {
    /// The inner error says that the variant is wrong there, and the outer that the launch cannot tell.
    fn confirm_on(
        &self,
        other: &Subject,
        point: &[usize],
        is_timed: bool,
        caveats: &mut Vec<String>,
    ) -> Result<Result<(Variant, Option<Speedup>), Failure>> {
        let space = self.space.for_launch(&self.request.space, other)?;
        let (variant, refusal) =
            space.variant(point).context("the expressions exclude the variant there")?;
        refusal.map_or(Ok(()), |why| bail!(why))?;
        let mut store = Store::new(self.trace, other.slice.script.process);
        let mut session = LaunchSession::open(
            &other.slice,
            &mut store,
            self.bench.session.device(),
            Zones::Around,
        )?;
        let (reference, turns) =
            (Reference::new(&mut session, &mut store, self.request.tolerance)?, Turns::default());
        let (mut bench, original) =
            (Bench::new(session, &reference, &turns, self.request.timeout), other.original());
        if let Some(failure) = bench.check(&variant, Depth::All)? {
            return Ok(Err(failure));
        }
        if kernels::shape(&other.slice) != kernels::shape(&self.subject.slice) {
            match Guard::new(self.library, &bench.session, &reference, other.original())?
                .check(&variant)
            {
                Ok(passed) => caveats.extend(passed.caveats),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        if is_timed {
            return Ok(Ok((variant, None)));
        }
        check_original(&mut bench, &original)?;
        Ok(match race(&mut bench, &[&original, &variant], TIME_FOR_OTHER.min(self.time_for_race)) {
            Ok(race) => Ok((variant, Some(race.speedup(1)))),
            Err((0, error)) => return Err(error),
            Err((_, error)) => Err(Failure::of(error)?),
        })
    }

    fn confirm(
        &self,
        guard: &mut Guard,
        position: usize,
        tried: &Tried,
        caveats: &mut Vec<String>,
    ) -> Result<Result<Winner, Failure>> {
        let progress = Progress::new();
        let checks = match guard.check(&tried.variant) {
            Ok(Passed { checks, caveats: own }) => {
                caveats.extend(own);
                checks
            }
            Err(failure) => return Ok(Err(failure)),
        };
        let (mut confirmations, mut timed) =
            (Vec::new(), vec![(&self.subject.launch().sizes, true)]);
        for other in self.others {
            progress.progress("confirming", confirmations.len() as u64, self.others.len() as u64);
            let (launch, pid) = (other.launch(), other.slice.script.pid);
            let was_faster = timed.iter().find(|it| *it.0 == launch.sizes).map(|it| it.1);
            let mut report = OtherLaunch {
                launch: launch.ordinal,
                pid,
                unconfirmed: None,
                speedup: None,
                is_overridden: false,
            };
            let variant = match self.confirm_on(other, &tried.point, was_faster.is_some(), caveats)
            {
                Ok(Ok((variant, speedup))) => {
                    timed.extend(speedup.map(|it| (&launch.sizes, it.is_gain())));
                    report.is_overridden =
                        was_faster.or(speedup.map(|it| it.is_gain())).unwrap_or(false);
                    report.speedup = speedup;
                    Some(variant)
                }
                Ok(Err(failure)) => {
                    let reason = format!("on launch {}, {}", launch.ordinal, failure.reason);
                    return Ok(Err(Failure { reason, ..failure }));
                }
                Err(error) => {
                    report.unconfirmed = Some(format!("{error:#}"));
                    None
                }
            };
            confirmations.push(Confirmation { report, variant });
        }
        Ok(Ok(Winner { position, checks, confirmations }))
    }

    /// The positions of the fastest variants that may still win. Each has been checked in this interpreter.
    fn finalists(&mut self, tried: &mut [Tried]) -> Result<Vec<usize>> {
        let (original, hopeless_ns) =
            (self.subject.original(), self.bench.reference.time_ns.saturating_mul(2));
        let is_open = |it: &Tried| {
            it.least_ns().is_some_and(|it| it <= hopeless_ns)
                && !it.variant.is_same_launch(&original)
        };
        let mut open: Vec<_> = (0..tried.len()).filter(|&it| is_open(&tried[it])).collect();
        open.sort_by_key(|&it| tried[it].least_ns());
        let mut finalists = Vec::new();
        for position in open {
            match self.bench.check(&tried[position].variant, Depth::All)? {
                Some(failure) => tried[position].trial = Err(failure),
                None => finalists.push(position),
            }
            if finalists.len() == FINALISTS {
                break;
            }
        }
        Ok(finalists)
    }

    /// Gives the finalists their new times, or their new verdicts.
    pub fn run(mut self, tried: &mut [Tried]) -> Result<Outcome> {
        let (original, mut outcome) = (self.subject.original(), Outcome::default());
        let mut guard =
            Guard::new(self.library, &self.bench.session, self.bench.reference, original.clone())?;
        for _ in 0..MAX_HEATS {
            self.bench.renew_if_suspect();
            let finalists = self.finalists(tried)?;
            check_original(&mut self.bench, &original)?;
            let contestants: Vec<_> = [&original]
                .into_iter()
                .chain(finalists.iter().map(|&it| &tried[it].variant))
                .collect();
            let race = match race(&mut self.bench, &contestants, self.time_for_race) {
                Ok(race) => race,
                Err((0, error)) => return Err(error.context("the original does not always end")),
                Err((contestant, error)) => {
                    tried[finalists[contestant - 1]].trial = Err(Failure::of(error)?);
                    continue;
                }
            };
            outcome.original_ns.clone_from(&race.0[0]);
            outcome.speedups = finalists
                .iter()
                .zip(1..)
                .map(|(&position, it)| (position, race.speedup(it)))
                .collect();
            finalists
                .iter()
                .zip(&race.0[1..])
                .for_each(|(&it, times)| tried[it].trial = Ok(times.clone()));
            let mut faster = race.ranking();
            faster.retain(|&it| race.speedup(it).is_gain());
            for position in faster.iter().map(|it| finalists[it - 1]) {
                let mut caveats = Vec::new();
                match self.confirm(&mut guard, position, &tried[position], &mut caveats)? {
                    Ok(winner) => return Ok(Outcome { winner: Some(winner), caveats, ..outcome }),
                    Err(failure) => tried[position].trial = Err(failure),
                }
            }
            if faster.is_empty() {
                return Ok(outcome);
            }
        }
        outcome.caveats.push(
            "the fastest variants all proved wrong, and the slower ones were not confirmed".into(),
        );
        Ok(outcome)
    }
}
