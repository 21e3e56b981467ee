//! Estimates what each piece of `check`'s advice would save, by simulating the run with that change.

use super::finding::{CheckReport, Finding};
use crate::schedule::remedy::{Remedies, Remedy, RemedyScope};
use crate::schedule::scenario::Scenario;
use crate::schedule::{Baseline, Gains, Schedule};
use crate::window::Window;
use anyhow::Result;
use rustc_hash::FxHashMap;

/// A rule's findings that each affect less than this share of the window are simulated together, and
/// divide the gain. That bounds the number of scenarios, however many findings there are.
const SLIGHT: f64 = 1e-4;

/// A range whose ends are within this factor is given as one figure.
const NARROW: f64 = 1.1;

/// A scenario and the findings that it is for. Each finding has its position, its weight among the
/// findings, and the share of its calls that are at fault.
#[derive(Default)]
struct Trial {
    scenario: Scenario,
    at_best: Option<Scenario>,
    findings: Vec<(usize, f64, f64)>,
}

pub struct SavingEstimator<'a> {
    schedule: &'a Schedule,
    remedies: Remedies<'a>,
    /// The sources of each line.
    lines: FxHashMap<(Option<&'a str>, u64), Vec<u32>>,
}

impl<'a> SavingEstimator<'a> {
    pub fn new(schedule: &'a Schedule) -> Self {
        let mut lines: FxHashMap<_, Vec<u32>> = FxHashMap::default();
        for (number, source) in schedule.sources.iter().filter(|(_, it)| it.count > 0) {
            lines.entry(source.site.line()).or_default().push(number);
        }
        Self { schedule, remedies: Remedies::new(schedule), lines }
    }

    /// None for a finding that has no saving, or no task in the window.
    pub fn case<'b>(&'b self, finding: &'b Finding) -> Option<RemedyScope<'b>> {
        let (work, sources) = (finding.saving?, &self.schedule.sources);
        let remedy = finding.diagnostic.remedy.as_ref().unwrap_or(&Remedy::DropCalls);
        let lines: &FxHashMap<_, _> = &self.lines;
        let here = lines.get(&finding.site.line()).map_or(&[][..], Vec::as_slice);
        let concerned = |it: &u32| remedy.concerns(&sources[*it]);
        let subject: Vec<_> = match remedy {
            Remedy::SpeedUp { kernel: None, .. } => {
                sources.iter().map(|(it, _)| it).filter(concerned).collect()
            }
            _ => here.iter().copied().filter(concerned).collect(),
        };
        (!subject.is_empty()).then_some(RemedyScope {
            remedy,
            here,
            subject,
            count: finding.count,
            work,
        })
    }

    /// The sources whose tasks a finding's remedy changes.
    pub fn touched(&self, case: &RemedyScope) -> Vec<u32> {
        let mut scenario = Scenario::default();
        self.remedies.apply(case, &mut scenario);
        scenario.effects.into_keys().collect()
    }

    fn trials(&self, report: &CheckReport, length: u64) -> Vec<Trial> {
        let (remedies, sources) = (&self.remedies, &self.schedule.sources);
        let mut cases: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (position, finding) in report.findings.iter().enumerate() {
            let Some(case) = self.case(finding) else { continue };
            let touched = case.subject.iter().map(|&it| sources[it].total);
            let touched = touched.fold(case.work, u64::saturating_add) as f64;
            let alone = (touched >= SLIGHT * length as f64).then_some(position);
            cases.entry((finding.rule.id, alone)).or_default().push((position, case));
        }
        let trial = |cases: Vec<(usize, RemedyScope)>| {
            let (mut trial, mut has_best) = (Trial::default(), false);
            let work: f64 = cases.iter().map(|(_, case)| case.work as f64 + 1.0).sum();
            for (position, case) in &cases {
                remedies.apply(case, &mut trial.scenario);
                let weight = (case.work as f64 + 1.0) / work;
                trial.findings.push((*position, weight, remedies.share(case)));
            }
            let mut at_best = trial.scenario.clone();
            cases.iter().for_each(|(_, it)| has_best |= remedies.apply_at_best(it, &mut at_best));
            Trial { at_best: has_best.then_some(at_best), ..trial }
        };
        cases.into_values().map(trial).collect()
    }

    /// Replaces each finding's `saving`, which is the work that its fix removes, with the wall time that the
    /// fix saves in an untraced run. Returns the gains of `others`, which are simulated in the same pass.
    pub fn price(
        &self,
        report: &mut CheckReport,
        window: &Window,
        others: Vec<Scenario>,
    ) -> Result<Gains> {
        let length = window.overlap(self.schedule.extent[0], self.schedule.extent[1]);
        let (count, mut scenarios, mut priced) = (others.len(), others, Vec::new());
        for Trial { scenario, at_best, findings } in self.trials(report, length) {
            let first = scenarios.len();
            scenarios.extend([scenario].into_iter().chain(at_best));
            priced.push(([first, scenarios.len() - 1], findings));
        }
        let mut gains = self.schedule.gains(window, Baseline::Untraced, &scenarios)?;
        let untraced = (length as f64 - gains.baseline).max(0.0);
        report.findings.iter_mut().for_each(|finding| finding.saving = None);
        for (columns, findings) in priced {
            let [usual, best] = columns.map(|column| gains.scenarios[column]);
            for (position, weight, share) in findings {
                let finding = &mut report.findings[position];
                let saving = (weight * usual * share).min(untraced);
                let most = (saving + weight * (best - usual) * share.min(1.0)).min(untraced);
                let is_in_doubt =
                    finding.diagnostic.remedy.as_ref().is_some_and(Remedy::is_in_doubt);
                let least = if is_in_doubt { 0.0 } else { saving };
                finding.saving = Some(saving as u64);
                finding.saving_range =
                    (most > NARROW * least).then_some([least as u64, most as u64]);
            }
        }
        report.window_ns = Some(untraced as u64);
        report.sort();
        gains.scenarios.truncate(count);
        Ok(gains)
    }
}
