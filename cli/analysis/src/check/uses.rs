//! Describes one command's use of some memory, down to the parts that it accesses.

use crate::check::rule::Step;
use collector::api::Role;
use kernel::access::{Access, AccessedExtent, Coverage, Footprint, LaunchGeometry};
use model::graph::{Graph, Node};
use model::memory::MemoryUse;
use model::{Argument, Object, Time};
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::sync::Arc;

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

    /// Whether the command is sure to make an access of one of these kinds. None if it is sure not to.
    pub fn is_sure_to(&self, kinds: &[Access]) -> Option<bool> {
        let parts = self.parts().iter().filter(|it| kinds.contains(&it.access));
        parts.map(|it| it.coverage != Coverage::Unknown).max()
    }

    pub fn repeats(&self, earlier: &Self) -> bool {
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
    pub fn replaces(&self, earlier: &Self, is_crowded: bool, graph: &Graph) -> bool {
        let gates = |it: &Self| graph.unset_user_events(&it.command.dependencies).count();
        (self.repeats(earlier) || (is_crowded && self.covers(earlier)))
            && (self.ends_at.is_none() || earlier.ends_at.is_some())
            && gates(self) <= gates(earlier)
    }
}
