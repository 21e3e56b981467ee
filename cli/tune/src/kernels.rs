//! Sorts a trace's captured launches by kernel, and chooses the one to tune on and those to confirm on.

use anyhow::{Result, ensure};
use collector::selector::Selector;
use model::Trace;
use replay::read::{self, Launches};
use replay::script::{Binding, Slice};
use std::cmp::Reverse;
use std::path::Path;
use terminal::Progress;

/// The most further launches on which a variant is confirmed.
const MAX_OTHERS: u64 = 8;

/// The captured launches of one kernel, from one program and on one device.
pub struct KernelLaunches {
    pub main: Slice,
    /// Those of other shapes come first.
    pub others: Vec<Slice>,
    /// How many more there are.
    pub left_out: usize,
}

/// A launch's sizes, and its arguments apart from memory.
pub fn shape(slice: &Slice) -> (&[Vec<u64>; 3], Vec<&Binding>) {
    (
        &slice.launch.sizes,
        slice.launch.arguments.iter().filter(|it| it.object().is_none()).collect(),
    )
}

impl KernelLaunches {
    fn of(mut all: Vec<Slice>, wanted: Option<&Selector>) -> Option<Self> {
        let is_wanted =
            |it: &Slice| wanted.is_none_or(|own| own.matches(&it.launch.name, it.launch.ordinal));
        let work_items = |it: &Slice| {
            it.launch.sizes[1].iter().map(|&it| u128::from(it)).fold(1, u128::saturating_mul)
        };
        let rank = |&position: &usize| {
            (all[position].check().is_ok(), work_items(&all[position]), Reverse(position))
        };
        let main = all.remove((0..all.len()).filter(|&it| is_wanted(&all[it])).max_by_key(rank)?);
        let mut others = Vec::<Slice>::new();
        let is_new: [fn(&Slice, &Slice) -> bool; 3] = [
            |one, other| one.launch.sizes != other.launch.sizes,
            |one, other| shape(one) != shape(other),
            |_, _| true,
        ];
        for is_new in is_new {
            // The data of later launches differs more from that of the first.
            while others.len() < MAX_OTHERS as usize
                && let Some(position) = all
                    .iter()
                    .rposition(|it| others.iter().chain([&main]).all(|known| is_new(it, known)))
            {
                others.push(all.remove(position));
            }
        }
        Some(Self { main, others, left_out: all.len() })
    }

    /// The kernel with the longest launch comes first.
    pub fn find(
        path: &Path,
        trace: &Trace,
        wanted: Option<&Selector>,
        progress: &Progress,
    ) -> Result<Vec<Self>> {
        let mut selectors =
            vec![wanted.cloned().map_or_else(|| "*".parse(), Ok).map_err(anyhow::Error::msg)?];
        let mut first_launches = selectors[0].clone();
        // A launch of a whole run has to be cut out with all its memory, so only the first few are.
        first_launches.ordinals = read::is_whole(trace).then_some(1..=1 + MAX_OTHERS);
        selectors.retain(|it| it.ordinals.is_some());
        selectors.push(first_launches);
        let mut groups = Vec::<(_, Vec<Slice>)>::new();
        for selector in &selectors {
            let launches = Launches::find(path, trace, Some(selector), progress)?;
            for slice in launches.slices(trace) {
                let slice = slice?;
                let program = slice.program().ok().and_then(|it| it.fingerprint());
                let key = (slice.launch.name.clone(), program, slice.script.device.name.clone());
                let position = groups.iter().position(|it| it.0 == key).unwrap_or(groups.len());
                groups.extend((position == groups.len()).then(|| (key, Vec::new())));
                let (group, id) =
                    (&mut groups[position].1, |it: &Slice| (it.script.process, it.launch.ordinal));
                if selectors.len() == 1 || !group.iter().any(|it| id(it) == id(&slice)) {
                    group.push(slice);
                }
            }
        }
        let mut all: Vec<_> =
            groups.into_iter().filter_map(|(_, all)| Self::of(all, wanted)).collect();
        ensure!(!all.is_empty(), "{path:?} has no such launch");
        all.sort_by_key(|it| Reverse(it.main.circumstances.recorded_ns));
        Ok(all)
    }
}
