//! `queue-race`: two commands touch the same memory, one of them writing, and nothing orders them.

use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::rule::{Rule, Step};
use crate::model::PrunedMap;
use crate::model::graph::{Graph, Node};
use crate::model::memory::{MemoryUse, Space};
use crate::model::{Access, Argument, Object};
use collector::api::constants::*;
use collector::api::{Action, Role, Type};
use collector::format::signature::Signature;
use rustc_hash::FxHasher;
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A command is held against so many earlier uses of the same memory that may not have ended. One
/// that a later use makes redundant does not count.
const MAX_USES: usize = 128;

/// So many pairs wait for a user event that may yet order them.
const MAX_UNDECIDED: usize = 256;

#[derive(Clone)]
struct Use {
    command: Arc<Node>,
    touch: MemoryUse,
    /// Hashes of a launch's global offset and of its numbers. Work is split by either.
    split: [u64; 2],
}

#[derive(Default)]
pub struct QueueRace {
    uses: PrunedMap<Space, VecDeque<Use>>,
    /// The earlier and the later of each.
    undecided: Vec<[Use; 2]>,
}

fn conflict(earlier: &MemoryUse, later: &MemoryUse) -> bool {
    earlier.access.max(later.access) > Access::Reads
        && earlier.extent.overlaps(later.extent) != Some(false)
}

fn split_of(step: &Step) -> [u64; 2] {
    let (mut offset, mut numbers) = (FxHasher::default(), FxHasher::default());
    for along_axis in step.call.words(Role::GlobalOffset).enumerate().filter(|(_, by)| *by > 0) {
        along_axis.hash(&mut offset);
    }
    let state = step.state.programs.kernel_of(step.call);
    for argument in state.iter().flat_map(|state| state.arguments.iter()) {
        if let Argument::Bytes(bytes) = argument {
            bytes.hash(&mut numbers);
        }
    }
    [offset.finish(), numbers.finish()]
}

/// Why a conflict is not certain.
fn doubt([earlier, later]: [&Use; 2]) -> Option<String> {
    if let Some(Use { command, touch, .. }) =
        [later, earlier].into_iter().find(|it| it.touch.access == Access::Unknown)
    {
        return Some(format!(
            "whether {} writes through its argument {} is not known; if it only reads, declare that const",
            command.title(),
            touch.argument.unwrap_or(0)
        ));
    }
    let (one, other) = (&earlier.touch, &later.touch);
    let is_sure = match (one.is_exact, other.is_exact) {
        (true, true) => one.extent.overlaps(other.extent).is_some(),
        (true, false) => one.extent.covers(other.extent),
        (false, true) => other.extent.covers(one.extent),
        (false, false) => {
            let is_same_kernel = earlier.command.label == later.command.label;
            one.extent == other.extent
                && one.through.is_some()
                && earlier.split[0] == later.split[0]
                && (earlier.split[1] == later.split[1] || !is_same_kernel)
        }
    };
    (!is_sure).then(|| "the trace does not show whether they use the same part of it".into())
}

fn report(pair: [&Use; 2], out: &mut Sink) {
    let ([earlier, later], doubt) = (pair, doubt(pair));
    let (first, second) = (&earlier.command, &later.command);
    let other = first.site.location().frame();
    let variant = (&other.file, other.line.map_or(other.offset, u64::from), doubt.is_some());
    out.add(&second.site, second.id, variant, || {
        let (message, help) = (
            format!(
                "{} on {} {} {}, and {} on {} (enqueued at {}) {} {}, with no order between them",
                second.title(), second.queue, later.touch.verb(), later.touch,
                first.title(), first.queue, first.site, earlier.touch.verb(),
                if earlier.touch.through == later.touch.through { "it".into() } else { earlier.touch.to_string() },
            ),
            match first.queue == second.queue {
                true => "the queue is out of order: put the earlier command's event in this one's wait list, or a barrier between them",
                false => "put the earlier command's event in this one's wait list, or wait for it first",
            },
        );
        let draft = Draft::new(Severity::Error, message).help(help).possible_if(doubt.is_some());
        doubt.iter().fold(draft.note("the earlier command", Some(&first.site)), |draft, doubt| draft.note(doubt, None))
    });
}

impl QueueRace {
    /// A command that a user event holds back starts after whatever the host waited for before it
    /// set the event.
    fn decide(&mut self, graph: &Graph, set: Option<Object>, out: &mut Sink) {
        let is_held = |it: &Use| {
            graph.unset_user_events(&it.command.dependencies).any(|it| Some(it.event) != set)
        };
        self.undecided.retain(|[earlier, later]| {
            if graph.may_have_ended(&earlier.command) || graph.may_have_ended(&later.command) {
                return false;
            }
            let stays = is_held(earlier) || is_held(later);
            if !stays {
                report([earlier, later], out);
            }
            stays
        });
    }

    /// Returns the use, after an earlier one that it races with.
    fn add(&mut self, later: Use, graph: &Graph) -> Option<[Use; 2]> {
        let uses = self.uses.entry(later.touch.space).or_default();
        let mut racing = None;
        uses.retain(|earlier| {
            if graph.may_have_ended(&earlier.command) {
                return false;
            }
            if graph.may_precede(&earlier.command, &later.command) {
                // Whatever races with the earlier use now races with this one too.
                return later.touch.access < earlier.touch.access
                    || !later.touch.extent.covers(earlier.touch.extent);
            }
            if conflict(&earlier.touch, &later.touch)
                && racing.as_ref().is_none_or(|it: &Use| it.touch.access <= earlier.touch.access)
            {
                racing = Some(earlier.clone());
            }
            true
        });
        uses.drain(..uses.len().saturating_sub(MAX_USES));
        uses.push_back(later.clone());
        Some([racing?, later])
    }

    /// The commands behind a user event that is set to an error never run.
    fn dismiss(&mut self, graph: &Graph, event: Option<Object>) {
        let is_held = |it: &Use| {
            graph.unset_user_events(&it.command.dependencies).any(|it| Some(it.event) == event)
        };
        self.undecided.retain(|pair| !pair.iter().any(is_held));
    }
}

impl Rule for QueueRace {
    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some()
            || function.action == Action::SetUserEventStatus
            || function.result == Some(Type::Allocation)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, graph) = (step.call, &step.state.graph);
        let Some(command) = step.enqueued else {
            match call.word(Type::ExecutionStatus).map(|status| status as i32) {
                Some(CL_COMPLETE) => self.decide(graph, call.object(Type::Event), out),
                Some(_) => self.dismiss(graph, call.object(Type::Event)),
                None => {
                    _ = call.returned().map(|address| self.uses.remove(&Space::Shared(address)))
                }
            }
            return;
        };
        self.uses.prune(|space, uses| {
            space.exists_in(&step.state.memory)
                && uses.iter().any(|it| !graph.may_have_ended(&it.command))
        });
        let split = split_of(step);
        // Fine-grained memory is made for use from several sides at once.
        let touches = step
            .uses
            .unwrap_or_default()
            .iter()
            .filter(|it| it.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0);
        let races = touches
            .filter_map(|&touch| self.add(Use { command: command.clone(), touch, split }, graph));
        // A command counts once, with its surest race.
        let Some([earlier, later]) =
            races.min_by_key(|[earlier, later]| doubt([earlier, later]).is_some())
        else {
            return;
        };
        let both = [&earlier.command.dependencies, &later.command.dependencies];
        if !both.iter().any(|it| graph.is_held_back(it)) {
            report([&earlier, &later], out);
        } else if self.undecided.len() < MAX_UNDECIDED
            && !both.iter().any(|it| it.has_lost_user_events)
        {
            self.undecided.push([earlier, later]);
        }
    }
}
