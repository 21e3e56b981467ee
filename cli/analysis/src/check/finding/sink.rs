//! Where a rule puts what it finds.

use super::{Draft, Finding, Findings, Item, RuleInfo};
use crate::check::unexamined::Gap;
use model::Site;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Takes the findings of one rule in one process.
pub struct Sink<'a> {
    findings: &'a mut Findings,
    rule: &'static RuleInfo,
    pub pid: u32,
    /// Whether its findings lie in the window, where the ids of their calls do not decide that.
    is_inside: Option<bool>,
}

/// Names a finding, for a rule that learns more of it later: a hash of its rule, place and variant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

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

    /// Counts a call at fault. Those of one line with equal `variant` fold, whatever their process.
    pub fn add(
        &mut self,
        site: &Site,
        call: u64,
        variant: impl Hash,
        say: impl FnOnce() -> Draft,
    ) -> &mut Finding {
        let ticket = self.add_for_later(site, call, variant, say);
        self.get(ticket)
    }

    pub fn add_for_later(
        &mut self,
        site: &Site,
        call: u64,
        variant: impl Hash,
        say: impl FnOnce() -> Draft,
    ) -> Ticket {
        let (is_outside, mut key) = (self.is_outside(call), DefaultHasher::new());
        (self.rule.id, variant, site.line(), is_outside).hash(&mut key);
        let ticket = Ticket(key.finish());
        let first = || Finding {
            rule: self.rule,
            said: say(),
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
        self.findings.find_or_add(ticket, first).count += 1;
        ticket
    }

    pub fn get(&mut self, ticket: Ticket) -> &mut Finding {
        &mut self.findings.report.findings[self.findings.known[&ticket]]
    }

    pub fn add_item(&mut self, ticket: Ticket, item: Item) {
        let (is_listed, finding) = (!self.findings.omits_items, self.get(ticket));
        finding.add_item_bytes(item.bytes);
        finding.items.extend(is_listed.then_some(item));
    }

    /// Drops the rule's findings of this line. Whoever follows advice changes all calls of a line.
    pub fn withhold(&mut self, site: Site) {
        self.findings.withheld.insert((self.rule.id, site));
    }

    /// Counts a call on which the rule can give no verdict.
    pub fn skip(&mut self, call: u64, gap: Gap) {
        self.skip_all(gap, (!self.is_outside(call)).into());
    }

    pub fn skip_all(&mut self, gap: Gap, count: u64) {
        if count > 0 {
            *self.findings.gaps.entry(gap).or_default() += count;
        }
    }

    pub fn count_probes(&mut self, count: u64) {
        self.findings.report.probes += count;
    }
}
