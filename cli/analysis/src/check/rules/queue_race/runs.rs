//! Merges old uses of one piece of memory when there are too many to keep individually. The uses of a
//! loop that moves through a buffer become one contiguous range, which can still be judged.

use crate::check::uses::Use;
use kernel::access::{Access, AccessedExtent, Coverage};
use kernel::extent::Extent;
use model::graph::{CommandOrder, Graph, Node};
use std::sync::Arc;

/// The most merged ranges. Beyond it, each queue's further uses are known only by their overall bounds.
const MAX_RUNS: usize = 16;

/// Several uses by commands of one queue, merged into one.
struct MergedUse {
    first: Arc<Node>,
    /// The latest use, widened to the extent of them all.
    latest: Use,
    /// False if the uses come from different lines, or leave gaps in that extent.
    is_exact: bool,
}

#[derive(Default)]
pub struct MergedUses(Vec<MergedUse>);

fn hull(one: Extent, other: Extent) -> Extent {
    let (one, other) = (one.bounds(), other.bounds());
    let start = one.start.min(other.start);
    Extent::line(start, one.end.max(other.end) - start)
}

impl MergedUse {
    fn part(&self) -> AccessedExtent {
        self.latest.parts()[0]
    }

    /// The extent after adding one more use. None if that would make it inexact.
    fn extended(&self, next: &Use, part: AccessedExtent) -> Option<AccessedExtent> {
        let (own, command) = (self.part(), &self.latest.command);
        (self.is_exact
            && (command.queue, &command.site) == (next.command.queue, &next.command.site)
            && (&command.label, self.latest.touch.through)
                == (&next.command.label, next.touch.through)
            && (own.access, own.coverage) == (part.access, part.coverage))
            .then_some(())?;
        let (one, other) = (own.extent.bounds(), part.extent.bounds());
        let adjoin = own.extent.is_line()
            && part.extent.is_line()
            && one.start <= other.end
            && other.start <= one.end;
        match own.extent == part.extent {
            true => Some(own),
            false => (adjoin && own.coverage != Coverage::Some)
                .then(|| AccessedExtent { extent: hull(own.extent, part.extent), ..own }),
        }
    }
}

impl MergedUses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, next: &Use) {
        for &part in next.parts() {
            let is_rest =
                |run: &&mut MergedUse| !run.is_exact && run.first.queue == next.command.queue;
            let is_exact = self.0.len() < MAX_RUNS;
            if let Some((part, run)) =
                self.0.iter_mut().find_map(|run| Some((run.extended(next, part)?, run)))
            {
                run.latest = next.of_part(part);
            } else if let Some(run) = self.0.iter_mut().find(is_rest) {
                let own = run.part();
                let (extent, access) = (hull(own.extent, part.extent), own.access.max(part.access));
                run.latest = next.of_part(AccessedExtent { extent, access, ..own });
            } else {
                let (first, latest) = (next.command.clone(), next.of_part(part));
                self.0.push(MergedUse { first, latest, is_exact });
            }
        }
    }

    /// Calls `compare` for each merged use whose commands all have the same order relative to `later`.
    /// Returns false if another merged use may conflict with `later` and cannot be judged.
    pub fn compare(
        &mut self,
        later: &Use,
        graph: &Graph,
        mut compare: impl FnMut([&Use; 2], CommandOrder),
    ) -> bool {
        self.0.retain(|run| !graph.has_drained_up_to(&run.latest.command, None));
        let mut is_examined = true;
        for run in &self.0 {
            let (own, last) = (run.part(), &run.latest.command);
            let conflicts = |part: &AccessedExtent| {
                own.access.max(part.access) > Access::Reads
                    && part.extent.overlaps(own.extent) != Some(false)
            };
            if graph.has_drained_up_to(last, Some(&later.command))
                || !later.parts().iter().any(conflicts)
            {
                continue;
            }
            // The host may still wait for some of the merged commands before it sets the user event. If
            // there is only one, it can be deferred like any other use.
            let is_held = run.first.id != last.id
                && [last, &later.command].iter().any(|it| graph.is_held_back(&it.dependencies));
            match graph.order_of_all([&run.first, last], &later.command) {
                Some(order) if run.is_exact && !is_held => compare([&run.latest, later], order),
                _ => is_examined = false,
            }
        }
        is_examined
    }
}
