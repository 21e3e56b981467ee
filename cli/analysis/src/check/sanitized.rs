//! Turns the verdicts that `cltrace sanitize` has recorded into findings, and sums up what was checked.

use super::finding::{Diagnostic, Severity, Sink};
use collector::api::CommandKind;
use collector::format::capture::CallKey;
use collector::format::verdict::{Coverage, Fault, FaultKey, Verdict};
use collector::rewriting::UNKNOWN_BINARY;
use collector::sanitizer::{Check, Checks};
use model::{Call, Kernel, ProcessState, Site};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

const UNFINISHED: &str = "the trace ends before the launch does";

/// The first occurrence of a fault within a kernel.
#[derive(Clone)]
pub struct KernelFault {
    pub kernel: String,
    /// That kernel's Nth launch in its process.
    pub launch: u64,
    pub is_captured: bool,
    pub fault: Fault,
}

impl KernelFault {
    pub fn of(verdict: &Verdict, fault: &Fault) -> Self {
        let Verdict { kernel, launch, is_captured, .. } = verdict;
        Self {
            kernel: kernel.clone(),
            launch: *launch,
            is_captured: *is_captured,
            fault: fault.clone(),
        }
    }

    pub fn severity(&self) -> Severity {
        if self.fault.is_certain { Severity::Error } else { Severity::Warning }
    }
}

/// A kernel, a reason, and whether the launches had guard zones.
pub type Shortfall = (String, String, bool);

/// How the launches of a sanitized run were checked.
pub struct Sanitized {
    /// Those that were asked for.
    pub checks: Checks,
    pub checked_launches: u64,
    /// The number of launches that ran without a rewritten kernel.
    pub unchecked: BTreeMap<Shortfall, u64>,
    /// The number of checked launches in which something was not examined.
    pub gaps: BTreeMap<Shortfall, u64>,
}

impl Sanitized {
    pub fn new(checks: Checks) -> Self {
        Self { checks, checked_launches: 0, unchecked: BTreeMap::new(), gaps: BTreeMap::new() }
    }

    pub fn add(&mut self, verdict: &Verdict) {
        let count = |all: &mut BTreeMap<Shortfall, u64>, reason: &String, is_guarded| {
            *all.entry((verdict.kernel.clone(), reason.clone(), is_guarded)).or_default() += 1
        };
        match &verdict.coverage {
            Coverage::Checked(_) => self.checked_launches += 1,
            Coverage::Guarded(reason) => count(&mut self.unchecked, reason, true),
            Coverage::Unchecked(reason) => count(&mut self.unchecked, reason, false),
        }
        let is_first = |&(at, gap): &(usize, _)| !verdict.gaps[..at].contains(gap);
        verdict
            .gaps
            .iter()
            .enumerate()
            .filter(is_first)
            .for_each(|(_, it)| count(&mut self.gaps, it, false));
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.checks = other.checks.iter().fold(self.checks, Checks::with);
        self.checked_launches += other.checked_launches;
        for (own, more) in [(&mut self.unchecked, other.unchecked), (&mut self.gaps, other.gaps)] {
            more.into_iter().for_each(|(key, count)| *own.entry(key).or_default() += count);
        }
    }
}

/// A launch whose verdict has not come yet.
struct PendingLaunch {
    id: u64,
    site: Site,
    kernel: Option<Arc<Kernel>>,
    is_inside: bool,
}

/// Follows one sanitized process.
pub(super) struct VerdictReader {
    pending: FxHashMap<CallKey, PendingLaunch>,
    /// The line that launched each fault first. It stands for all, so that a line of a kernel has one finding.
    sites: FxHashMap<(FaultKey, bool), Site>,
    totals: Sanitized,
}

impl VerdictReader {
    pub fn new(checks: Checks) -> Self {
        Self {
            pending: FxHashMap::default(),
            sites: FxHashMap::default(),
            totals: Sanitized::new(checks),
        }
    }

    pub fn add_call(&mut self, call: &Call, state: &ProcessState, is_inside: bool) {
        if call.signature.command() == Some(CommandKind::Launch) && !call.failed() {
            let kernel = state.programs.kernel_of(call).map(|it| it.kernel.clone());
            self.pending.insert(
                call.key(),
                PendingLaunch { id: call.id, site: call.site(), kernel, is_inside },
            );
        }
    }

    /// `report` gives the sink of a check's rule to its second argument, unless that rule is switched off.
    pub fn add_verdict(
        &mut self,
        verdict: &Verdict,
        mut report: impl FnMut(Check, &mut dyn FnMut(&mut Sink)),
    ) {
        let Some(launch) = self.pending.remove(&verdict.call) else {
            // Its call was not recorded, or is lost. So a fault has no place in the host's code.
            let lost = (!verdict.faults.is_empty())
                .then(|| "a launch had faults, but the trace has lost its call".into());
            let gaps = verdict.gaps.iter().cloned().chain(lost).collect();
            return self.totals.add(&Verdict { gaps, ..verdict.clone() });
        };
        // The trace tells whose cache a binary came from.
        let explained = || launch.kernel.as_ref()?.program.as_ref()?.why_no_source();
        let coverage = match &verdict.coverage {
            Coverage::Guarded(it) if it == UNKNOWN_BINARY => explained().map(Coverage::Guarded),
            Coverage::Unchecked(it) if it == UNKNOWN_BINARY => explained().map(Coverage::Unchecked),
            _ => None,
        };
        match coverage {
            _ if !launch.is_inside => {}
            Some(coverage) => self.totals.add(&Verdict { coverage, ..verdict.clone() }),
            None => self.totals.add(verdict),
        }
        for fault in &verdict.faults {
            let key = fault.key(&verdict.kernel);
            let site = self
                .sites
                .entry((key.clone(), launch.is_inside))
                .or_insert_with(|| launch.site.clone());
            let describe = || {
                let found = KernelFault::of(verdict, fault);
                let mut diagnostic = Diagnostic::new(found.severity(), fault.message.clone());
                (diagnostic.help, diagnostic.in_kernel) =
                    (fault.remedy.clone(), Some(Box::new(found)));
                diagnostic
            };
            report(fault.check, &mut |sink| {
                _ = sink.add(site, launch.id, &key, describe).times(fault.count)
            });
        }
    }

    pub fn finish(mut self) -> Sanitized {
        for launch in self.pending.into_values().filter(|it| it.is_inside) {
            let name = launch.kernel.and_then(|it| it.name.as_deref().map(String::from));
            *self
                .totals
                .unchecked
                .entry((name.unwrap_or("?".into()), UNFINISHED.into(), false))
                .or_default() += 1;
        }
        self.totals
    }
}
