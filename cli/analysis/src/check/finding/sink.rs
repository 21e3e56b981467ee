//! The interface through which a rule reports findings.

use super::{Diagnostic, Finding, Findings, LeakedObject, RuleInfo};
use crate::check::unexamined::SkipReason;
use model::Site;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Takes the findings of one rule in one process.
pub struct Sink<'a> {
    findings: &'a mut Findings,
    rule: &'static RuleInfo,
    pub pid: u32,
    /// Whether new findings lie in the window. If this is none, the id of their call decides.
    is_inside: Option<bool>,
}

/// A hash of a finding's rule, line and variant, by which the rule can update the finding later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FindingId(u64);

impl<'a> Sink<'a> {
    #[inline]
    pub fn new(findings: &'a mut Findings, rule: &'static RuleInfo, pid: u32) -> Self {
        Self { findings, rule, pid, is_inside: None }
    }

    #[inline]
    pub fn inside(self, is_inside: Option<bool>) -> Self {
        Self { is_inside, ..self }
    }

    fn is_outside(&self, call: u64) -> bool {
        self.is_inside.map_or_else(|| self.findings.is_outside(self.pid, call), |it| !it)
    }

    /// Reports a call. Calls from one line with equal `variant` become one finding, across processes.
    pub fn add(
        &mut self,
        site: &Site,
        call: u64,
        variant: impl Hash,
        say: impl FnOnce() -> Diagnostic,
    ) -> &mut Finding {
        let finding_id = self.add_for_later(site, call, variant, say);
        self.get(finding_id)
    }

    pub fn add_for_later(
        &mut self,
        site: &Site,
        call: u64,
        variant: impl Hash,
        say: impl FnOnce() -> Diagnostic,
    ) -> FindingId {
        let (is_outside, mut key) = (self.is_outside(call), DefaultHasher::new());
        (self.rule.id, variant, site.line(), is_outside).hash(&mut key);
        let finding_id = FindingId(key.finish());
        let first = || Finding {
            rule: self.rule,
            diagnostic: say(),
            site: site.clone(),
            pid: self.pid,
            call,
            count: 0,
            saving: None,
            saving_range: None,
            log: None,
            items: Vec::new(),
            item_bytes: None,
            is_outside,
        };
        self.findings.find_or_add(finding_id, first).count += 1;
        finding_id
    }

    pub fn get(&mut self, finding_id: FindingId) -> &mut Finding {
        &mut self.findings.report.findings[self.findings.known[&finding_id]]
    }

    pub fn add_item(&mut self, finding_id: FindingId, item: LeakedObject) {
        let (is_listed, finding) = (!self.findings.omits_items, self.get(finding_id));
        finding.add_item_bytes(item.bytes);
        finding.items.extend(is_listed.then_some(item));
    }

    /// Drops all of the rule's findings for this line, since a fix would change every call from that line.
    pub fn withhold(&mut self, site: Site) {
        self.findings.withheld.insert((self.rule.id, site));
    }

    /// Counts a call that the rule could not examine.
    pub fn skip(&mut self, call: u64, gap: SkipReason) {
        self.skip_all(gap, (!self.is_outside(call)).into());
    }

    pub fn skip_all(&mut self, gap: SkipReason, count: u64) {
        if count > 0 {
            *self.findings.gaps.entry(gap).or_default() += count;
        }
    }

    pub fn count_probes(&mut self, count: u64) {
        self.findings.report.probes += count;
    }
}
