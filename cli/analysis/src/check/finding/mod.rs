//! The findings of `check`. Repeats of a finding are merged into one, with a count.

mod sink;

use super::sanitized::{KernelFault, Sanitized};
use super::unexamined::SkipReason;
use crate::schedule::remedy::Remedy;
use compact_str::CompactString;
use model::{Loss, Site};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use sink::{FindingId, Sink};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Advice,
}

/// A rule's name and properties.
pub struct RuleInfo {
    pub id: &'static str,
    /// The highest severity that its findings can have.
    pub worst: Severity,
    /// The rule draws conclusions from the absence of calls. Its findings are only "possible" in a trace
    /// with losses, and it does not run on a trace that leaves calls out on purpose.
    pub needs_every_call: bool,
    pub summary: &'static str,
}

/// A further fact about a finding, with the location that it refers to.
pub struct Note {
    pub text: String,
    pub site: Option<Site>,
}

/// One of the objects that a leak finding lists.
#[derive(Serialize)]
pub struct LeakedObject {
    pub pid: u32,
    pub object: CompactString,
    pub bytes: Option<u64>,
}

/// The text and severity of a finding. A rule builds it only for the first occurrence.
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// How to fix it.
    pub help: Option<String>,
    /// The trace suggests the fault, but does not prove it.
    pub is_possible: bool,
    pub notes: Vec<Note>,
    /// For advice: how following it would change the schedule.
    pub remedy: Option<Remedy>,
    /// For a fault that `sanitize` has found within a kernel.
    pub in_kernel: Option<Box<KernelFault>>,
    /// The finding is dropped if it occurs fewer times than this.
    needs: u64,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: String) -> Self {
        Self {
            severity,
            message,
            help: None,
            is_possible: false,
            notes: Vec::new(),
            remedy: None,
            in_kernel: None,
            needs: 1,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub fn possible_if(self, is_possible: bool) -> Self {
        Self { is_possible: self.is_possible || is_possible, ..self }
    }

    pub fn note(mut self, text: impl Into<String>, site: Option<&Site>) -> Self {
        self.notes.push(Note { text: text.into(), site: site.cloned() });
        self
    }

    pub fn note_if(self, applies: bool, text: impl Into<String>) -> Self {
        if applies { self.note(text, None) } else { self }
    }

    /// Reports the finding only if it occurs at least `times` times.
    pub fn if_seen(self, times: u64) -> Self {
        Self { needs: times, ..self }
    }
}

pub struct Finding {
    pub rule: &'static RuleInfo,
    pub diagnostic: Diagnostic,
    pub site: Site,
    /// The process and the id of the first call at fault.
    pub pid: u32,
    pub call: u64,
    pub count: u64,
    /// In nanoseconds. First the work that a fix would remove; after simulation, the wall time that it saves.
    pub saving: Option<u64>,
    /// The low and the high end of the saving, if that is too uncertain for one figure.
    pub saving_range: Option<[u64; 2]>,
    /// The log of a failed build.
    pub log: Option<String>,
    pub items: Vec<LeakedObject>,
    /// The total size of the items whose size is known.
    pub item_bytes: Option<u64>,
    /// Whether its calls lie outside the window.
    is_outside: bool,
}

impl Finding {
    fn add_item_bytes(&mut self, bytes: Option<u64>) {
        self.item_bytes = bytes.into_iter().chain(self.item_bytes).reduce(u64::saturating_add);
    }

    pub fn saves(&mut self, nanoseconds: Option<u64>) -> &mut Self {
        if let Some(more) = nanoseconds {
            self.saving = Some(self.saving.unwrap_or(0).saturating_add(more));
        }
        self
    }

    /// Makes the occurrence that was just added count as `count` occurrences.
    pub fn times(&mut self, count: u64) -> &mut Self {
        self.count = self.count.saturating_add(count.saturating_sub(1));
        self
    }

    /// The message, prefixed with "possible" if the fault is not proven.
    pub fn message(&self) -> String {
        match self.diagnostic.is_possible {
            true => format!("possible: {}", self.diagnostic.message),
            false => self.diagnostic.message.clone(),
        }
    }
}

/// The result of `check`.
#[derive(Default)]
pub struct CheckReport {
    /// Errors, then warnings, each in the order of their calls; then advice, the largest saving first.
    pub findings: Vec<Finding>,
    /// The number of failed calls that only probed what a driver supports.
    pub probes: u64,
    pub losses: Vec<Loss>,
    /// The length of the window, to compare savings with. None if no saving was estimated.
    pub window_ns: Option<u64>,
    /// The window has no call and no command.
    pub is_empty: bool,
    /// What could not be examined, each with the reason.
    pub unexamined: Vec<String>,
    /// None unless the run was under `sanitize`.
    pub sanitized: Option<Sanitized>,
    /// The number of suppressed findings, and the suppressions that matched none.
    pub suppressed: u64,
    pub unused_suppressions: Vec<String>,
}

impl CheckReport {
    pub fn sort(&mut self) {
        self.findings
            .sort_by_key(|it| (it.diagnostic.severity, Reverse(it.saving), it.call, it.rule.id));
    }

    /// Whether it is advice that would save less than a hundredth of the window.
    pub fn is_negligible(&self, finding: &Finding) -> bool {
        let most = finding.saving_range.map(|[_, most]| most).or(finding.saving);
        let is_small = most.zip(self.window_ns).is_some_and(|(saving, all)| saving < all / 100);
        is_small && finding.diagnostic.severity == Severity::Advice
    }

    pub fn with(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.diagnostic.severity == severity)
    }
}

#[derive(Default)]
pub struct Findings {
    report: CheckReport,
    /// The position of each finding in the report.
    known: FxHashMap<FindingId, usize>,
    /// By pid, the ids of the calls at which the window is left and entered by turns.
    borders: FxHashMap<u32, Vec<u64>>,
    /// The lines at which a rule's advice would be unsafe to follow.
    withheld: FxHashSet<(&'static str, Site)>,
    /// The number of calls that could not be examined, by reason.
    gaps: BTreeMap<SkipReason, u64>,
    pub has_seen_anything: bool,
    pub omits_items: bool,
}

impl Findings {
    /// Notes whether a call is in the window. If there is a window, every call must be noted, in order.
    pub fn pass(&mut self, pid: u32, call: u64, is_inside: bool) {
        let borders = self.borders.entry(pid).or_default();
        borders.extend((borders.len().is_multiple_of(2) != is_inside).then_some(call));
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.report.findings.len()
    }

    fn is_outside(&self, pid: u32, call: u64) -> bool {
        self.borders
            .get(&pid)
            .is_some_and(|borders| borders.partition_point(|&it| it <= call) % 2 == 1)
    }

    fn find_or_add(
        &mut self,
        finding_id: FindingId,
        first: impl FnOnce() -> Finding,
    ) -> &mut Finding {
        let all = &mut self.report.findings;
        let position = *self.known.entry(finding_id).or_insert(all.len());
        if position == all.len() {
            all.push(first());
        }
        &mut all[position]
    }

    pub fn add_sanitized(&mut self, more: Option<Sanitized>) {
        match (&mut self.report.sanitized, more) {
            (Some(own), Some(more)) => own.absorb(more),
            (own, more) => *own = own.take().or(more),
        }
    }

    /// Merges in the findings of other processes. Of two equal findings, the earlier supplies the message.
    pub fn absorb(&mut self, other: Self) {
        self.report.probes += other.report.probes;
        self.add_sanitized(other.report.sanitized);
        self.borders.extend(other.borders);
        self.withheld.extend(other.withheld);
        self.has_seen_anything |= other.has_seen_anything;
        for (gap, count) in other.gaps {
            *self.gaps.entry(gap).or_default() += count;
        }
        let mut finding_ids: Vec<_> = other.known.into_iter().collect();
        finding_ids.sort_unstable_by_key(|&(_, position)| position);
        for ((finding_id, _), finding) in finding_ids.into_iter().zip(other.report.findings) {
            let mut more = Some(finding);
            let own = self.find_or_add(finding_id, || more.take().expect("it is taken once"));
            if let Some(mut later) = more {
                if later.call < own.call {
                    std::mem::swap(own, &mut later);
                }
                own.count += later.count;
                own.saves(later.saving);
                own.add_item_bytes(later.item_bytes);
                own.items.extend(later.items);
            }
        }
    }

    /// `keeps` and `is_fatal` apply the user's choice to a finding's rule and severity.
    pub fn finish(
        self,
        keeps: impl Fn(&RuleInfo, Severity) -> bool,
        is_fatal: impl Fn(&RuleInfo, Severity) -> bool,
        losses: Vec<Loss>,
    ) -> CheckReport {
        let CheckReport { mut findings, probes, sanitized, .. } = self.report;
        findings.retain(|finding| {
            let is_its = |(rule, site): &(&str, Site)| {
                *rule == finding.rule.id && site.line() == finding.site.line()
            };
            !finding.is_outside
                && finding.count >= finding.diagnostic.needs
                && keeps(finding.rule, finding.diagnostic.severity)
                && !self.withheld.iter().any(is_its)
        });
        for Finding { rule, diagnostic, pid, site, .. } in &mut findings {
            // Calls through a wrapper share one location, so the count may span several lines.
            diagnostic.is_possible |= diagnostic.needs > 1 && site.location().frame().is_wrapper();
            if rule.needs_every_call
                && losses.iter().any(|loss| loss.pid.is_none_or(|it| it == *pid))
            {
                diagnostic.is_possible = true;
                diagnostic.notes.push(Note { text: "the trace is incomplete".into(), site: None });
            }
            if diagnostic.is_possible {
                diagnostic.severity = diagnostic.severity.max(Severity::Warning);
            }
            if is_fatal(rule, diagnostic.severity) {
                diagnostic.severity = Severity::Error;
            }
        }
        let unexamined = self.gaps.iter().map(|(gap, &count)| gap.describe(count)).collect();
        let is_empty = !self.has_seen_anything;
        let mut report = CheckReport {
            findings,
            probes,
            losses,
            is_empty,
            unexamined,
            sanitized,
            ..CheckReport::default()
        };
        report.sort();
        report
    }
}
