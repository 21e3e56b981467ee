//! Pairs the marks of each thread into ranges.

use crate::Time;
use collector::format::annotation::Mark;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A stretch of a thread's time that the application has named.
#[derive(Clone)]
pub struct Range {
    pub name: Arc<str>,
    pub tid: u32,
    /// The number of ranges that enclose it.
    pub depth: u32,
    pub start: Time,
    /// None if it had not ended when the recording did.
    pub end: Option<Time>,
}

/// The ranges that have begun and not ended, by thread and depth.
#[derive(Default)]
pub struct OpenRanges(pub BTreeMap<(u32, u32), Range>);

impl OpenRanges {
    /// Adds a mark. Returns the range that it closes, or an unended range that it replaces.
    pub fn mark(&mut self, tid: u32, &Mark { depth, ref name }: &Mark, now: Time) -> Option<Range> {
        match name {
            Some(name) => self.0.insert(
                (tid, depth),
                Range {
                    name: String::from_utf8_lossy(name).into(),
                    tid,
                    depth,
                    start: now,
                    end: None,
                },
            ),
            None => self.0.remove(&(tid, depth)).map(|range| Range { end: Some(now), ..range }),
        }
    }

    pub fn innermost(&self, tid: u32) -> Option<Arc<str>> {
        self.0.range((tid, 0)..=(tid, u32::MAX)).next_back().map(|(_, range)| range.name.clone())
    }
}
