//! The memory that each step of a script really uses, and the steps that race for it.

use crate::order::{Order, Stage};
use crate::script::{Action, Kernel, Memory, Place, Script};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Reads,
    AddsAtomically,
    Writes,
}

struct Use {
    memory: usize,
    /// The memory that it is a part of, or else itself. The ranges are within that.
    root: usize,
    grains: Range<usize>,
    whole_object: Range<usize>,
    access: Access,
}

#[derive(Clone, Copy)]
pub struct Race {
    /// By their indices, the lesser first.
    pub steps: [usize; 2],
    /// Otherwise the specification leaves the outcome undefined although no byte is shared: a mapping
    /// concerns its whole object, and overlapping objects may not be used at once.
    pub shares_bytes: bool,
    pub is_on_host: bool,
    /// For each step.
    pub writes: [bool; 2],
}

fn uses(script: &Script, index: usize) -> [Option<Use>; 2] {
    use Access::*;
    let step = &script.steps[index];
    let using = |Place { memory, at }, access| {
        let (root, origin) = match script.memories[memory] {
            Memory::SubBuffer { parent, at } => (parent, at),
            _ => (memory, 0),
        };
        let grains = origin + at..origin + at + step.length;
        let whole_object = origin..origin + script.memories[memory].length();
        Some(Use { memory, root, grains, whole_object, access })
    };
    match step.action {
        Action::Launch { kernel: Kernel::Mix, from, to, .. } | Action::Copy { from, to } => {
            [using(from, Reads), using(to, Writes)]
        }
        Action::Launch { kernel: Kernel::Add, from, to, .. } => {
            [using(from, Reads), using(to, AddsAtomically)]
        }
        Action::Launch { kernel: Kernel::Put | Kernel::Shade, to, .. } | Action::Fill(to) => {
            [using(to, Writes), None]
        }
        Action::Map { place, writes }
        | Action::Unmap { place, writes }
        | Action::Touch { place, writes } => {
            [using(place, if writes { Writes } else { Reads }), None]
        }
        _ => [None, None],
    }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

pub fn is_mapping(script: &Script, index: usize) -> bool {
    matches!(script.steps[index].action, Action::Map { .. } | Action::Unmap { .. })
}

/// Whether one step is done with some memory before another begins with it.
fn is_done_before(
    script: &Script,
    order: &Order,
    [one, other]: [usize; 2],
    is_on_host: bool,
) -> bool {
    let is_command = |index: usize| script.steps[index].is_command();
    let begins = (other, if is_command(other) { Stage::Start } else { Stage::Begin });
    let is_done_on_return = !is_command(one) || (is_on_host && script.steps[one].blocks);
    order.precedes((one, Stage::End), begins)
        || (is_done_on_return && order.precedes((one, Stage::Return), begins))
}

/// The races of one step with those before it.
pub fn races_of(script: &Script, order: &Order, later: usize) -> Vec<Race> {
    let mut races = Vec::new();
    for second in uses(script, later).iter().flatten() {
        for earlier in 0..later {
            for first in uses(script, earlier).iter().flatten().filter(|it| it.root == second.root)
            {
                let has_mapping = is_mapping(script, earlier) || is_mapping(script, later);
                let shares_bytes = overlap(&first.grains, &second.grains);
                let shares_object = overlap(&first.whole_object, &second.whole_object)
                    && (has_mapping || first.memory != second.memory);
                let is_harmless = first.access == second.access && first.access != Access::Writes;
                let is_on_host = script.memories[first.root] == Memory::Host;
                let is_ordered = |pair| is_done_before(script, order, pair, is_on_host);
                if (shares_bytes || shares_object)
                    && !(is_harmless
                        || is_ordered([earlier, later])
                        || is_ordered([later, earlier]))
                {
                    let writes = [first, second].map(|it| it.access != Access::Reads);
                    races.push(Race { steps: [earlier, later], shares_bytes, is_on_host, writes });
                }
            }
        }
    }
    // The host uses a mapping just before it unmaps it.
    if let Action::Unmap { writes, .. } = script.steps[later].action
        && let map = script.steps[later].waits[0]
        && !order.precedes((map, Stage::End), (later, Stage::Begin))
    {
        let (steps, writes) = ([map, later], [true, writes]);
        races.push(Race { steps, shares_bytes: true, is_on_host: true, writes });
    }
    races
}

pub fn races(script: &Script, order: &Order) -> Vec<Race> {
    (0..script.steps.len()).flat_map(|later| races_of(script, order, later)).collect()
}
