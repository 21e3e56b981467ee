//! Tunes one kernel: measures the original, searches, holds the finals, and describes what came of it.

use crate::exploration::{Exploration, Plan, Tried};
use crate::finals::{Finals, Outcome};
use crate::kernels::KernelLaunches;
use crate::request::Request;
use crate::result::{Entry, LaunchResult, VariantResult, Verdict};
use crate::space::Space;
use crate::subject::Subject;
use crate::trial::{Bench, Reference, Turns};
use crate::variant::Variant;
use crate::{entries, interrupt};
use anyhow::{Result, ensure};
use collector::kernel_name;
use machine::choice::Device;
use model::Trace;
use replay::engine::Zones;
use replay::script::Store;
use replay::session::LaunchSession;
use std::path::Path;
use std::time::{Duration, Instant};
use terminal::units;

const MAX_JOBS: usize = 8;

/// The most time for the finalists' race, and its share of a smaller budget.
const TIME_FOR_RACE: Duration = Duration::from_secs(5);
const SHARE_FOR_RACE: f64 = 0.1;

pub struct Tuner<'a> {
    pub request: &'a Request,
    pub trace: &'a Trace,
    pub device: &'a Device,
    /// The path of `libcltrace.so`, which the sanitizer needs.
    pub library: &'a Path,
    pub began: Instant,
    pub budget: Duration,
    /// The position that the result is to have among the launches.
    pub launch_index: usize,
}

pub struct Tuned {
    pub launch: LaunchResult,
    pub variants: Vec<VariantResult>,
    pub entries: Vec<Entry>,
}

/// What the search and the finals have found.
struct Findings {
    exploration: Exploration,
    search_time: Duration,
    outcome: Outcome,
    /// It has the captured values of the macros that are tuned.
    original: Variant,
    caveats: Vec<String>,
}

impl Tuner<'_> {
    fn jobs(&self, space: &Space, reference: &Reference, inputs: &[Vec<u8>]) -> usize {
        // Each job has the launch's memory, and guard zones of up to 16 MiB for each region.
        let bytes: u64 = inputs.iter().map(|it| it.len() as u64 * 3 + (16 << 20)).sum();
        let room = (reference.device_memory / 2 / bytes.max(1)).max(1) as usize;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Only a CPU's driver compiles for each local size.
        let useful = if reference.limits.is_cpu { MAX_JOBS } else { space.builds().min(MAX_JOBS) };
        self.request.jobs.map_or(cores.min(useful).min(room), usize::from)
    }

    fn find(
        &self,
        subject: &Subject,
        others: &[Subject],
        mut session: LaunchSession,
        store: &mut Store,
    ) -> Result<Findings> {
        let &Self { request, trace, library, began, budget, .. } = self;
        let (reference, turns) =
            (Reference::new(&mut session, store, request.tolerance)?, Turns::default());
        let space = Space::new(&request.space, subject, &mut session)?;

        // The sanitizer, and each other launch, take about as long to set up as this launch has.
        let time_for_race = budget.mul_f64(SHARE_FOR_RACE).min(TIME_FOR_RACE);
        let rounds = time_for_race.max(Duration::from_nanos(reference.time_ns) * 50);
        let reserve = (rounds + began.elapsed() * (1 + others.len() as u32))
            .min(budget.saturating_sub(began.elapsed()) / 3);
        let plan = Plan {
            space: &space,
            title: &kernel_name::short(&subject.launch().name),
            deadline: began + (budget - reserve),
            max_trials: request.trials.map_or(u64::MAX, u64::from),
            jobs: self.jobs(&space, &reference, session.inputs()),
            seed: request.seed,
            original_ns: reference.time_ns,
        };
        let (search_began, mut bench) =
            (Instant::now(), Bench::new(session, &reference, &turns, request.timeout));
        let mut exploration = plan.run(&mut bench)?;
        let search_time = search_began.elapsed();
        let finals = Finals {
            request,
            trace,
            library,
            subject,
            others,
            space: &space,
            bench,
            time_for_race,
        };
        let outcome = finals.run(&mut exploration.tried)?;
        let original = Variant { defines: space.captured_defines(), ..subject.original() };
        Ok(Findings { exploration, search_time, outcome, original, caveats: reference.caveats })
    }

    fn describe(&self, subject: &Subject, variant: &Variant, times: &[u64]) -> VariantResult {
        let (launch, mut times_ns) = (subject.launch(), times.to_vec());
        times_ns.sort_unstable();
        VariantResult {
            launch_index: self.launch_index,
            kernel: launch.name.to_string(),
            defines: variant.defines.iter().cloned().collect(),
            source: variant.source_file.as_ref().map(|it| it.display().to_string()),
            options: variant.program.add_options.clone(),
            local_size: Some(variant.sizes[2].clone()).filter(|it| !it.is_empty()),
            global_size: variant.sizes[1].clone(),
            local_arguments: variant
                .local_arguments
                .iter()
                .map(|(&index, &size)| (launch.argument_name(index), size))
                .collect(),
            times_ns,
            verdict: Verdict::Equal,
            reason: None,
            is_original: variant.is_same_launch(&subject.original()),
            speedup: None,
        }
    }

    /// In the order in which they were tried. The original is among them.
    fn variants(&self, subject: &Subject, findings: &Findings) -> Vec<VariantResult> {
        let Findings { exploration, outcome, original, .. } = findings;
        let each =
            exploration.tried.iter().enumerate().map(|(position, Tried { variant, trial, .. })| {
                match trial {
                    _ if variant.is_same_launch(original) => {
                        self.describe(subject, variant, &outcome.original_ns)
                    }
                    Ok(times) => {
                        let speedup =
                            outcome.speedups.iter().find(|it| it.0 == position).map(|it| it.1);
                        VariantResult { speedup, ..self.describe(subject, variant, times) }
                    }
                    Err(failure) => {
                        let (verdict, reason) = (failure.verdict, Some(failure.reason.clone()));
                        VariantResult { verdict, reason, ..self.describe(subject, variant, &[]) }
                    }
                }
            });
        let mut all: Vec<_> = each.collect();
        if !all.iter().any(|it| it.is_original) {
            all.push(self.describe(subject, original, &outcome.original_ns));
        }
        all
    }

    /// Hints for a user whose variants failed.
    fn notes(&self, subject: &Subject, exploration: &Exploration) -> Vec<String> {
        let failures: Vec<_> =
            exploration.tried.iter().filter_map(|it| it.trial.as_ref().err()).collect();
        let (rounded, flags) =
            (failures.iter().filter(|it| it.may_be_rounding).count() as u64, &self.request.space);
        let is_wrong =
            failures.iter().any(|it| it.verdict != Verdict::Refused && !it.may_be_rounding);
        let mut notes = Vec::from_iter((rounded > 0).then(|| {
            let variants = units::counted(rounded, "variant");
            format!("the differences of {variants} may be only rounding; --tolerance, --absolute-tolerance and --type say what to accept")
        }));
        if is_wrong && flags.defines.is_empty() && flags.source.is_empty() && flags.global.is_none()
        {
            notes.push("the kernel's results depend on its local size, so the sizes that change them were rejected".into());
        } else if is_wrong && (flags.local.is_empty() || flags.global.is_none()) {
            notes.push("if the application works out the sizes from a macro, say how with --local and --global".into());
        }
        if exploration.tried.iter().all(|it| it.variant.is_same_launch(&subject.original()))
            && exploration.runs == exploration.size
        {
            notes.push("the launch can have no other local size; -D, --source and --options give other variants".into());
        }
        notes
    }

    pub fn run(&self, launches: KernelLaunches) -> Result<Tuned> {
        let mut store = Store::new(self.trace, launches.main.script.process);
        let mut session =
            LaunchSession::open(&launches.main, &mut store, self.device, Zones::Around)?;
        let (subject, count) = (Subject::new(launches.main, &mut session)?, launches.others.len());
        let others: Vec<_> =
            launches.others.into_iter().filter_map(|it| subject.other(it).ok()).collect();
        for name in &self.request.any_value {
            let is_known = subject
                .integer_arguments()
                .iter()
                .any(|it| it.1 == *name || it.0.to_string() == *name);
            ensure!(
                is_known || self.request.launch.is_none(),
                "--any-value {name}: the kernel has no such integer argument"
            );
        }
        let findings = self.find(&subject, &others, session, &mut store)?;
        let mut variants = self.variants(&subject, &findings);
        let Findings { exploration, outcome, mut caveats, search_time, .. } = findings;
        let original =
            variants.iter().find(|it| it.is_original).expect("`variants` adds it").clone();
        caveats.extend(outcome.caveats);
        let mut launch = LaunchResult {
            kernel: original.kernel.clone(),
            launch: subject.launch().ordinal,
            pid: subject.slice.script.pid,
            location: subject
                .slice
                .circumstances
                .site
                .as_ref()
                .and_then(|it| it.location().frame().file_and_line()),
            device: self.device.name.device.clone(),
            best: original.clone(),
            original,
            is_better: outcome.winner.is_some(),
            tried: exploration.runs,
            space_size: exploration.size,
            is_space_size_exact: exploration.is_size_exact,
            search_ns: search_time.as_nanos() as u64,
            checks: Vec::new(),
            other_launches: Vec::new(),
            program_changes: Vec::new(),
            notes: self.notes(&subject, &exploration),
            caveats,
        };
        let mut all = Vec::<Entry>::new();
        if let Some(winner) = outcome.winner {
            let variant = &exploration.tried[winner.position].variant;
            (launch.best, launch.checks) = (variants[winner.position].clone(), winner.checks);
            launch.program_changes = entries::program_changes(&subject, variant);
            let mut add = |subject, variant, result| {
                let entry = entries::entry(
                    subject,
                    &launch.device,
                    variant,
                    result,
                    &self.request.any_value,
                );
                if !all
                    .iter()
                    .any(|it| (&it.sizes, &it.arguments) == (&entry.sizes, &entry.arguments))
                {
                    all.push(entry);
                }
            };
            add(&subject, variant, launch.best.clone());
            for (other, confirmation) in others.iter().zip(&winner.confirmations) {
                let report = &confirmation.report;
                if let Some(variant) =
                    confirmation.variant.as_ref().filter(|_| report.is_overridden)
                {
                    add(
                        other,
                        variant,
                        VariantResult {
                            speedup: report.speedup,
                            ..self.describe(other, variant, &[])
                        },
                    );
                }
                launch.other_launches.push(report.clone());
            }
            let left_out = (launches.left_out + count - others.len()) as u64;
            launch.caveats.extend((left_out > 0).then(|| {
                format!(
                    "the best variant was not run on {}",
                    units::counted(left_out, "further captured launch")
                )
            }));
        }
        if exploration.runs < exploration.size && interrupt::has_come() {
            launch.caveats.push("the search was interrupted".into());
        }
        let mut seen = rustc_hash::FxHashSet::default();
        launch.caveats.retain(|it| seen.insert(it.clone()));
        variants.sort_by_key(|it| (it.verdict, it.median_ns()));
        Ok(Tuned { launch, variants, entries: all })
    }
}
