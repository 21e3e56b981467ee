//! Keeps the uses of one piece of memory that a later command may still race with.

use super::runs::MergedUses;
use crate::check::uses::Use;
use kernel::access::Access;
use model::graph::{CommandOrder, Graph, Node};
use model::{Object, Time};
use std::collections::VecDeque;

/// The most earlier uses that a command is compared with individually. Older ones are merged.
pub const MAX_USES: usize = 128;

/// Up to this many uses, only an exact repeat replaces an earlier use. That avoids evaluating subscripts.
const FEW_USES: usize = 8;

/// While all uses are on one in-order queue, finished ones are removed only once in this many additions.
const TIDYING_INTERVAL: u8 = 16;

#[derive(Default)]
pub struct Uses {
    /// The oldest first.
    recent: VecDeque<Use>,
    older: MergedUses,
    /// The in-order queue that all recent uses are on, if there is one.
    only_queue: Option<Object>,
    /// How many uses were added since finished ones were last removed.
    untidy: u8,
}

impl Uses {
    pub fn iter(&self) -> impl Iterator<Item = &Use> {
        self.recent.iter()
    }

    /// Returns whether any are left.
    pub fn retain(&mut self, keeps: impl Fn(&Node) -> bool) -> bool {
        self.recent.retain(|it| keeps(&it.command));
        !self.recent.is_empty() || !self.older.is_empty()
    }

    /// Adds a use that starts at `now` or later, and calls `compare` for each earlier use that is not
    /// certain to have ended. Returns false if some earlier uses could not be examined.
    pub fn add(
        &mut self,
        later: Use,
        (graph, now): (&Graph, Time),
        mut compare: impl FnMut([&Use; 2], CommandOrder),
    ) -> bool {
        let queue = later.command.previous().map(|_| later.command.queue);
        let is_in_line = queue.is_some() && queue == self.only_queue;
        if is_in_line && self.recent.len() > FEW_USES && self.untidy < TIDYING_INTERVAL {
            self.untidy += 1;
        } else {
            self.compare_recent(&later, (graph, now), &mut compare);
            let is_its = |it: &Use| Some(it.command.queue) == queue;
            self.only_queue = queue.filter(|_| self.recent.iter().all(is_its));
            self.untidy = 0;
        }
        let is_examined = self.older.is_empty() || self.older.compare(&later, graph, compare);
        self.recent.push_back(later);
        if self.recent.len() > MAX_USES
            && let Some(oldest) = self.recent.pop_front().filter(|it| !it.has_ended_by(now))
        {
            self.older.add(&oldest);
        }
        is_examined
    }

    fn compare_recent(
        &mut self,
        later: &Use,
        (graph, now): (&Graph, Time),
        mut compare: impl FnMut([&Use; 2], CommandOrder),
    ) {
        let is_crowded = self.recent.len() > FEW_USES;
        self.recent.retain(|earlier| {
            if earlier.has_ended_by(now) {
                return false;
            }
            match graph.order(&earlier.command, &later.command) {
                CommandOrder::Certain => {
                    return !graph.is_synchronised(&earlier.command)
                        && !later.replaces(earlier, is_crowded, graph);
                }
                _ if earlier.touch.access.max(later.touch.access) <= Access::Reads => {}
                order => compare([earlier, later], order),
            }
            // If the host may have waited for the earlier use, a repeat of it can stand for both.
            graph.order_on_host(&earlier.command) == CommandOrder::None || !later.repeats(earlier)
        });
    }
}
