//! Lists the local sizes that are worth trying if the user names none.

use anyhow::Result;
use collector::api::constants::*;
use replay::session::LaunchSession;

/// The most lengths that are tried for one side of a work-group, in a launch of one, two or three dimensions.
const MAX_SIDES: [usize; 3] = [24, 12, 9];

/// What a device allows.
#[derive(Clone, Copy)]
pub struct Limits {
    pub is_cpu: bool,
    pub work_items: u64,
    pub sides: [u64; 3],
}

impl Limits {
    pub fn of(session: &mut LaunchSession) -> Result<Self> {
        let answer = session.device_info(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.unwrap_or_default();
        let work_items = session.device_number(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.unwrap_or(256);
        let side = |at: usize| {
            answer.as_chunks().0.get(at).copied().map_or(work_items, u64::from_le_bytes)
        };
        let is_cpu =
            session.device_number(CL_DEVICE_TYPE)?.is_some_and(|it| it & CL_DEVICE_TYPE_CPU != 0);
        Ok(Self { is_cpu, work_items, sides: [0, 1, 2].map(side) })
    }

    /// Whether the device would refuse a local size, whatever the kernel.
    pub fn refuses(&self, local: &[u64]) -> bool {
        local.iter().zip(self.sides).any(|(side, most)| *side > most)
            || local.iter().fold(1u64, |all, side| all.saturating_mul(*side)) > self.work_items
    }
}

/// Powers of two, and other divisors where those are too few or there is room for more.
fn sides(global: Option<u64>, most: u64, dimensions: usize) -> Vec<u64> {
    let divisors = (1..=most.min(4096)).filter(|side| global.is_none_or(|it| it % side == 0));
    let (mut sides, mut others): (Vec<_>, Vec<_>) = divisors.partition(|it| it.is_power_of_two());
    if sides.contains(&32) {
        others.retain(|side| dimensions == 1 && side % 32 == 0);
    }
    let room = MAX_SIDES[dimensions - 1].saturating_sub(sides.len()).min(others.len());
    sides.extend((1..=room).map(|step| others[step * others.len() / room - 1]));
    sides.sort_unstable();
    sides
}

/// In ascending order of their work-items. `global` has none for a side that depends on the variant.
pub fn candidates(global: &[Option<u64>], limits: &Limits) -> Vec<Vec<u64>> {
    let mut all = vec![Vec::new()];
    for (&length, most) in global.iter().zip(limits.sides) {
        let sides = sides(length, most.min(limits.work_items), global.len());
        let longer =
            all.iter().flat_map(|start| sides.iter().map(move |&it| [&start[..], &[it]].concat()));
        all = longer.filter(|it| !limits.refuses(it)).collect();
    }
    let work_items = |local: &Vec<u64>| local.iter().product::<u64>();
    // A smaller work-group leaves a GPU's lanes idle, and costs a CPU more to schedule than to run.
    let largest = all.iter().map(work_items).max().unwrap_or(1);
    let least = (if limits.is_cpu { 16 } else { 32 }).min(largest / 8);
    let most = if global.len() == 1 { u64::MAX } else { 1024 };
    all.retain(|it| (least..=most).contains(&work_items(it)));
    all.sort_by_key(|it| (work_items(it), it[0]));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    const GPU: Limits = Limits { is_cpu: false, work_items: 1024, sides: [1024, 1024, 64] };

    #[test]
    fn candidates_divide_the_global_size_and_fit_the_device() {
        assert_eq!(
            candidates(&[Some(3 << 8)], &GPU).concat(),
            [32, 64, 96, 128, 192, 256, 384, 768]
        );
        assert_eq!(candidates(&[Some(1_000_003)], &GPU), [[1]]);
        for global in [&[1920, 1080][..], &[1000, 1000], &[256, 256, 256], &[7, 5]] {
            let all = candidates(&Vec::from_iter(global.iter().copied().map(Some)), &GPU);
            assert!((3..250).contains(&all.len()), "{global:?}: {}", all.len());
            let divides =
                |local: &Vec<u64>| global.iter().zip(local).all(|(all, it)| all % it == 0);
            assert!(all.iter().all(|it| divides(it) && !GPU.refuses(it)));
        }
    }
}
