//! Tries the variants of a space on several benches at once, until none is left or the time is over.

use crate::interrupt;
use crate::result::Verdict;
use crate::search::{self, Domain, Point, Search};
use crate::space::Space;
use crate::trial::{Bench, Failure, Trial};
use crate::variant::Variant;
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use std::io::IsTerminal;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use terminal::{Progress, say, units};

/// The most variants that are listed although their sizes were refused without a run.
const MAX_UNRUN: usize = 100;

/// The trials that are in progress at the deadline get this much longer.
const GRACE: Duration = Duration::from_millis(500);

/// Without a terminal, progress is a line at this interval.
const BETWEEN_LINES: Duration = Duration::from_secs(10);

pub struct Tried {
    pub point: Point,
    pub variant: Variant,
    pub trial: Trial,
}

impl Tried {
    /// The least of its times, since noise only adds to them. None if it cannot win.
    pub fn least_ns(&self) -> Option<u64> {
        self.trial.as_ref().ok()?.iter().min().copied()
    }
}

pub struct Exploration {
    pub tried: Vec<Tried>,
    /// How many of those were run.
    pub runs: u64,
    /// How many could be run. It is an estimate unless `is_size_exact`.
    pub size: u64,
    pub is_size_exact: bool,
}

pub struct Plan<'a> {
    pub space: &'a Space,
    /// The kernel's name, for the progress.
    pub title: &'a str,
    pub deadline: Instant,
    pub max_trials: u64,
    pub jobs: usize,
    pub seed: u64,
    pub original_ns: u64,
}

struct State<'a> {
    search: Search<'a, Space>,
    tried: Vec<Tried>,
    begun: u64,
    best_ns: u64,
    /// No result counts from here on, because the trials in progress are being cut short.
    is_over: bool,
    /// Those of the interpreters that are in a trial.
    sockets: Vec<Option<UnixStream>>,
}

impl Plan<'_> {
    fn work(&self, job: usize, bench: &mut Bench, state: &Mutex<State>) -> Result<()> {
        loop {
            let socket = bench.session.socket()?;
            let mut shared = state.lock();
            let has_time = Instant::now() < self.deadline || shared.begun == 0;
            let goes_on = has_time && !shared.is_over && shared.begun < self.max_trials;
            let Some(point) = goes_on.then(|| shared.search.take()).flatten() else {
                return Ok(());
            };
            (shared.begun, shared.sockets[job]) = (shared.begun + 1, Some(socket));
            let best_ns = shared.best_ns;
            drop(shared);
            let (variant, _) =
                self.space.variant(&point).context("the search has left its space")?;
            let trial = bench.try_variant(&variant, best_ns);
            let mut shared = state.lock();
            shared.sockets[job] = None;
            if shared.is_over {
                bench.session.stop();
                return Ok(());
            }
            let tried = Tried { point, variant, trial: trial? };
            shared.search.learn(tried.point.clone(), tried.least_ns().map(|it| it as f64));
            shared.best_ns = shared.best_ns.min(tried.least_ns().unwrap_or(u64::MAX));
            shared.tried.push(tried);
        }
    }

    /// Shows the progress and ends the search in time, until `has_ended`.
    fn watch(&self, state: &Mutex<State>, has_ended: impl Fn() -> bool) {
        let (began, progress, mut lines) = (Instant::now(), Progress::new(), 1);
        while !has_ended() {
            std::thread::sleep(Duration::from_millis(20));
            let mut state = state.lock();
            if interrupt::has_come()
                || (Instant::now() >= self.deadline + GRACE && !state.tried.is_empty())
            {
                state.is_over = true;
                state
                    .sockets
                    .iter_mut()
                    .filter_map(Option::take)
                    .for_each(|it| _ = it.shutdown(Shutdown::Both));
            }
            let (done, all) = (state.tried.len() as u64, state.search.size);
            let [best, original] = [state.best_ns, self.original_ns].map(units::duration);
            drop(state);
            let [count, size] = [done, all].map(units::count);
            let status =
                format!("`{}`: {count} of {size} variants, {best} against {original}", self.title);
            if !std::io::stderr().is_terminal() && began.elapsed() > BETWEEN_LINES * lines {
                lines += 1;
                say(&status);
            }
            let of_time =
                began.elapsed().div_duration_f64(self.deadline.saturating_duration_since(began));
            let share = of_time.max(done as f64 / all.min(self.max_trials) as f64).min(1.0);
            progress.progress(status, (share * 1000.0) as u64, 1000);
        }
    }

    /// The variants whose sizes no driver would take.
    fn unrun(&self) -> Vec<Tried> {
        let axes = self.space.axes();
        let points =
            search::all_points(&axes).into_iter().flatten().filter(|it| self.space.is_refused(it));
        let each = points.take(MAX_UNRUN).filter_map(|point| {
            let (variant, refusal) = self.space.variant(&point)?;
            Some(Tried { point, variant, trial: Err(Failure::new(Verdict::Refused, refusal?)) })
        });
        each.collect()
    }

    /// This thread works on `bench`, and each further job on one of its own.
    pub fn run(&self, bench: &mut Bench) -> Result<Exploration> {
        let (search, unrun) = (Search::new(self.space, self.seed), self.unrun());
        ensure!(
            search.size > 0 || !unrun.is_empty(),
            "there is no variant: --where excludes all, or their sizes are not positive"
        );
        let (size, is_size_exact) = (search.size, search.is_listed);
        let jobs = self.jobs.min(size.min(self.max_trials) as usize);
        let sockets = (0..jobs).map(|_| None).collect();
        let state = State {
            search,
            tried: Vec::new(),
            begun: 0,
            best_ns: self.original_ns,
            is_over: false,
            sockets,
        };
        let (state, siblings) =
            (Mutex::new(state), (1..jobs).map(|_| bench.sibling()).collect::<Result<Vec<_>>>()?);
        let has_ended = AtomicBool::new(jobs == 0);
        std::thread::scope(|scope| {
            let state = &state;
            let start = |(job, mut own)| scope.spawn(move || self.work(job, &mut own, state));
            let threads: Vec<_> = (1..).zip(siblings).map(start).collect();
            scope.spawn(|| self.watch(state, || has_ended.load(Relaxed)));
            let own = std::panic::catch_unwind(AssertUnwindSafe(|| {
                if jobs == 0 { Ok(()) } else { self.work(0, bench, state) }
            }));
            state.lock().is_over |= !matches!(own, Ok(Ok(())));
            let others: Vec<_> = threads.into_iter().map(|it| it.join()).collect();
            has_ended.store(true, Relaxed);
            // A device may not have room for all the interpreters, and the others then do the work.
            for error in others
                .into_iter()
                .filter_map(|it| it.unwrap_or_else(|it| resume_unwind(it)).err())
                .take(1)
            {
                say(&format!("warning: one of the {jobs} jobs ended early: {error:#}"));
            }
            own.unwrap_or_else(|it| resume_unwind(it))
        })?;
        let mut tried = state.into_inner().tried;
        let runs = tried.len() as u64;
        tried.extend(unrun);
        Ok(Exploration { tried, runs, size, is_size_exact })
    }
}
