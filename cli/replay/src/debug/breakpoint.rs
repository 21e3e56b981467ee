//! A breakpoint in a kernel. The device evaluates its condition, for all work-items in one run.

use super::evaluation::{self, Visit};
use super::runs::{Build, Request};
use super::{Debuggee, State, WorkItems};
use anyhow::Result;
use kernel::record::{Plan, StopId, Usage};
use kernel::syntax::Expression;

/// The entries in which one run tells at which visits a work-item meets the condition.
const ENTRIES: u64 = 1 << 18;

/// The visits at which one work-item meets the condition, as far as they are known.
#[derive(Default)]
struct Hits {
    item: u64,
    numbers: Vec<u64>,
    /// Those of the latest run, with the variables that it had.
    latest: Vec<Visit>,
    is_complete: bool,
}

pub struct Breakpoint {
    stops: Vec<(StopId, Option<Expression>)>,
    pub condition: Option<String>,
    build: Option<Build>,
    work_items: Option<WorkItems>,
    hits: Hits,
}

impl Breakpoint {
    /// `line` is `LINE`, `FILE:LINE` or a function.
    pub fn new(debuggee: &mut Debuggee, line: &str, condition: Option<&str>) -> Result<Self> {
        let line = debuggee.line(line)?;
        let stops = match condition {
            Some(text) => {
                let found = debuggee.expression_on(text, &line, Usage::Condition)?;
                found.into_iter().map(|(stop, condition)| (stop, Some(condition))).collect()
            }
            None => line.by_function.iter().map(|it| (it[0], None)).collect(),
        };
        Ok(Self {
            stops,
            condition: condition.map(Into::into),
            build: None,
            work_items: None,
            hits: Hits::default(),
        })
    }

    /// One breakpoint for all the lines of several that have no condition. It takes one build, and not one each.
    pub fn union<'a>(all: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let stops: Vec<_> =
            all.filter(|it| it.condition.is_none()).flat_map(|it| it.stops.clone()).collect();
        (!stops.is_empty()).then(|| Self {
            stops,
            condition: None,
            build: None,
            work_items: None,
            hits: Hits::default(),
        })
    }

    pub fn stop(&self) -> StopId {
        self.stops[0].0
    }

    /// Runs the launch, and has a work-item log its hits after a visit.
    fn run(
        &mut self,
        debuggee: &mut Debuggee,
        item: Option<u64>,
        after: u64,
    ) -> Result<(Vec<Visit>, bool)> {
        let build = self
            .build
            .take()
            .map_or_else(|| debuggee.build(Plan::Condition(self.stops.clone())), Ok)?;
        let (build, entries) = (self.build.insert(build), 0..item.map_or(0, |_| ENTRIES));
        let log = debuggee.run(
            build,
            &Request { item, entries, visit: after + 1, bits_per_item: 1, ..Request::default() },
        )?;
        let work_items = WorkItems(log.items);
        match &self.work_items {
            Some(known) if known.0 != work_items.0 => {
                debuggee.note("two runs disagree on the work-items that meet the condition: the kernel is nondeterministic".into())
            }
            Some(_) => {}
            None => self.work_items = Some(work_items),
        }
        Ok((evaluation::visits(&log.entries, &build.sites), log.has_more))
    }

    /// The work-items that reach the line and meet the condition, at least once.
    pub fn work_items(&mut self, debuggee: &mut Debuggee) -> Result<&WorkItems> {
        if self.work_items.is_none() {
            self.run(debuggee, None, 0)?;
        }
        Ok(self.work_items.get_or_insert_default())
    }

    /// Whether a work-item's state is at this breakpoint.
    pub fn is_hit(&mut self, debuggee: &mut Debuggee, item: u64, state: &State) -> Result<bool> {
        let is_here = self.stops.iter().any(|it| it.0 == state.frame().stop);
        if !is_here || self.condition.is_none() {
            return Ok(is_here);
        }
        if self.hits.item != item {
            self.hits = Hits { item, ..Hits::default() };
        }
        let visit = self.stops.iter().map(|it| state.visits(it.0)).sum();
        while !self.hits.is_complete && self.hits.numbers.last() < Some(&visit) {
            let (found, has_more) =
                self.run(debuggee, Some(item), self.hits.numbers.last().copied().unwrap_or(0))?;
            self.hits.numbers.extend(found.iter().map(|it| it.number));
            (self.hits.is_complete, self.hits.latest) = (!has_more || found.is_empty(), found);
        }
        if let Ok(at) = self.hits.latest.binary_search_by_key(&visit, |it| it.number) {
            debuggee.compare_with_record(&self.hits.latest[at], state);
        }
        Ok(self.hits.numbers.binary_search(&visit).is_ok())
    }
}
