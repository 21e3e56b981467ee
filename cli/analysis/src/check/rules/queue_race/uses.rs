//! Keeps the uses of one piece of memory that a later command may still race with.

use super::runs::MergedUses;
use crate::check::rule::Step;
use collector::api::Role;
use kernel::access::{Access, AccessedExtent, Coverage, Footprint, LaunchGeometry};
use model::graph::{CommandOrder, Graph, Node};
use model::memory::MemoryUse;
use model::{Argument, Object, Time};
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Arc;

/// The most earlier uses that a command is compared with individually. Older ones are merged.
pub const MAX_USES: usize = 128;

/// Up to this many uses, only an exact repeat replaces an earlier use. That avoids evaluating subscripts.
const FEW_USES: usize = 8;

/// While all uses are on one in-order queue, finished ones are removed only once in this many additions.
const TIDYING_INTERVAL: u8 = 16;

#[derive(Clone)]
pub struct Use {
    pub command: Arc<Node>,
    pub touch: MemoryUse,
    pub device: Option<Object>,
    /// For the host memory of a blocking write: when the call returned, which ends this use.
    ends_at: Option<Time>,
    /// The kernel's footprint, the launch's geometry, and the offset at which the pointer points.
    footprint: Option<(Arc<Footprint>, LaunchGeometry, u64)>,
    parts: OnceCell<SmallVec<[AccessedExtent; 1]>>,
}

fn footprint_of(step: &Step, touch: &MemoryUse) -> Option<(Arc<Footprint>, LaunchGeometry, u64)> {
    let (index, state) = (touch.argument?, step.state.programs.kernel_of(step.call)?);
    let footprint = state.kernel.parameters().get(index)?.footprint.as_ref()?;
    let origin = match state.arguments[index] {
        Argument::Pointer(address) => address,
        _ => touch.extent.bounds().start,
    };
    let call = step.call;
    let is_task = !call.signature.has(Role::GlobalOffset);
    (is_task || call.word(Role::GlobalSize).is_some()).then_some(())?;
    let bytes = |index: usize| match state.arguments.get(index)? {
        Argument::Bytes(bytes) => Some(&bytes[..]),
        _ => None,
    };
    let geometry =
        footprint.geometry(call.words(Role::GlobalOffset), call.words(Role::GlobalSize), bytes)?;
    Some((footprint.clone(), geometry, origin))
}

impl Use {
    pub fn new(step: &Step, command: &Arc<Node>, touch: MemoryUse, device: Option<Object>) -> Self {
        Self {
            command: command.clone(),
            touch,
            device,
            ends_at: step.frees_on_return(&touch).then(|| step.call.outcome.end()).flatten(),
            footprint: footprint_of(step, &touch),
            parts: OnceCell::new(),
        }
    }

    /// A copy of this use that covers only `part`.
    pub fn of_part(&self, part: AccessedExtent) -> Self {
        Self { parts: OnceCell::from(SmallVec::from([part])), ..self.clone() }
    }

    pub fn has_ended_by(&self, now: Time) -> bool {
        self.ends_at.is_some_and(|end| end <= now)
    }

    pub fn has_footprint(&self) -> bool {
        self.footprint.is_some()
    }

    pub fn parts(&self) -> &[AccessedExtent] {
        self.parts.get_or_init(|| {
            let MemoryUse { extent, access, is_exact, argument, .. } = self.touch;
            let mut parts = SmallVec::new();
            let Some((footprint, geometry, origin)) = &self.footprint else {
                let coverage = match (is_exact, argument) {
                    (true, _) => Coverage::All,
                    (false, None) => Coverage::Some,
                    (false, Some(_)) => Coverage::Unknown,
                };
                return [AccessedExtent { extent, access, coverage }].into();
            };
            // The memory's flags may determine the access where the source does not.
            footprint.parts(geometry, extent, *origin, |part| match part.access {
                Access::Unknown => parts.push(AccessedExtent { access, ..part }),
                _ => parts.push(part),
            });
            parts
        })
    }

    fn repeats(&self, earlier: &Self) -> bool {
        let (own, other) = (&self.touch, &earlier.touch);
        let is_same_launch = match (&self.footprint, &earlier.footprint) {
            (Some(own), Some(other)) => {
                Arc::ptr_eq(&own.0, &other.0) && (own.1, own.2) == (other.1, other.2)
            }
            (own, other) => own.is_none() && other.is_none(),
        };
        is_same_launch
            && (own.access, own.extent, own.is_exact)
                == (other.access, other.extent, other.is_exact)
    }

    /// Whether whatever conflicts with the earlier use conflicts with this one too.
    fn covers(&self, earlier: &Self) -> bool {
        let covers = |own: &AccessedExtent, other: &AccessedExtent| {
            (own.access == other.access || own.access == Access::Writes)
                && own.extent.covers(other.extent)
        };
        earlier.parts().iter().all(|other| self.parts().iter().any(|own| covers(own, other)))
    }

    /// Whether this use can replace an earlier one that it is ordered after. It cannot if more user
    /// events hold it back, since it may then run much later.
    fn replaces(&self, earlier: &Self, is_crowded: bool, graph: &Graph) -> bool {
        let gates = |it: &Self| graph.unset_user_events(&it.command.dependencies).count();
        (self.repeats(earlier) || (is_crowded && self.covers(earlier)))
            && (self.ends_at.is_none() || earlier.ends_at.is_some())
            && gates(self) <= gates(earlier)
    }
}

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
