//! What one warp's access costs: its sectors of global memory, or its passes over local memory's banks.

use crate::target::{Family, Target};
use kernel::count::{Access, Direction, Space};

const BANK_BYTES: u64 = 4;

/// An active lane of a warp, and the address that it reported.
pub type Lane = (u32, u64);

/// The figures of one request, or the sums of many.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub sectors: f64,
    pub ideal_sectors: f64,
    /// Through the banks of local memory, the first cache of global memory, or the constant cache.
    pub passes: f64,
    pub ideal_passes: f64,
    /// The different addresses.
    pub addresses: f64,
    /// The most lanes that have the same address.
    pub on_one_address: f64,
}

impl Cost {
    pub fn add(&mut self, other: &Self, times: f64) {
        self.sectors += other.sectors * times;
        self.ideal_sectors += other.ideal_sectors * times;
        self.passes += other.passes * times;
        self.ideal_passes += other.ideal_passes * times;
        self.addresses += other.addresses * times;
        self.on_one_address += other.on_one_address * times;
    }
}

/// The aligned units of `unit` bytes that hold `length` bytes at each address, in order.
fn units(addresses: impl Iterator<Item = u64>, length: u64, unit: u64) -> Vec<u64> {
    let each = addresses.flat_map(|first| first / unit..=first.saturating_add(length - 1) / unit);
    let mut units: Vec<_> = each.collect();
    units.sort_unstable();
    units.dedup();
    units
}

/// Whether all lanes share their address with the lane whose number differs in this bit, if that is active.
fn are_paired(lanes: &[Lane], bit: u32) -> bool {
    let partner = |lane: u32| lanes.binary_search_by_key(&(lane ^ bit), |it| it.0).ok();
    lanes.iter().all(|&(lane, address)| partner(lane).is_none_or(|at| lanes[at].1 == address))
}

/// The passes of an instruction, and the fewest possible. One pass serves as many lanes as would fill the
/// banks, and of those each bank gives one word. NVIDIA serves twice as many lanes if pairs share addresses.
fn bank_passes(target: &Target, banks: u32, lanes: &[Lane], start: u64, length: u64) -> [u64; 2] {
    let words = length.div_ceil(BANK_BYTES).next_power_of_two() as u32;
    let is_doubled =
        target.family == Family::Nvidia && (are_paired(lanes, 1) || are_paired(lanes, 2));
    let together = ((banks / words) << u32::from(is_doubled)).max(1);
    let mut passes = [0; 2];
    for part in lanes.chunk_by(|one, next| one.0 / together == next.0 / together) {
        let mut depths = vec![0; banks as usize];
        for word in units(part.iter().map(|it| it.1.wrapping_add(start)), length, BANK_BYTES) {
            depths[(word % u64::from(banks)) as usize] += 1;
        }
        passes = [passes[0] + depths.into_iter().max().unwrap_or(0), passes[1] + 1];
    }
    passes
}

/// Whether the compiler turns a warp's atomics on one address into one.
fn is_combined(target: &Target, access: &Access) -> bool {
    let name = access.function.as_deref().unwrap_or_default();
    // NVIDIA's local memory can count the lanes that increment a word.
    let is_counted =
        target.family == Family::Nvidia && access.space == Space::Local && name.ends_with("_inc");
    is_counted || (access.is_uniform && !target.is_cpu() && !name.contains("xch"))
}

/// The turns that a warp's atomics take in each unit of memory that works by itself, with the unit's number.
/// Lanes with different words of a unit go together, and those with the same word one after another.
pub fn atomic_turns(target: &Target, access: &Access, lanes: &[Lane]) -> Vec<(u64, u64)> {
    let unit = |address: u64| match (access.space, target.banks) {
        (Space::Local, Some(banks)) => address / BANK_BYTES % u64::from(banks),
        _ => address / u64::from(target.sector_bytes),
    };
    let mut all: Vec<_> = lanes.iter().map(|it| (unit(it.1), it.1)).collect();
    all.sort_unstable();
    if is_combined(target, access) {
        all.dedup();
    }
    let turns = |of_unit: &[(u64, u64)]| match access.space == Space::Local || target.is_cpu() {
        true => of_unit.len(),
        false => of_unit.chunk_by(PartialEq::eq).map(<[_]>::len).max().unwrap_or(0),
    };
    all.chunk_by(|one, next| one.0 == next.0).map(|it| (it[0].0, turns(it) as u64)).collect()
}

/// `lanes` are in order. An access that is wider than an instruction is several instructions.
pub fn cost(target: &Target, access: &Access, lanes: &[Lane]) -> Cost {
    let mut addresses: Vec<_> = lanes.iter().map(|it| it.1).collect();
    addresses.sort_unstable();
    let on_one_address = addresses.chunk_by(PartialEq::eq).map(<[_]>::len).max().unwrap_or(0);
    addresses.dedup();
    let distinct = addresses.len() as u64;
    let mut cost = Cost {
        addresses: distinct as f64,
        on_one_address: on_one_address as f64,
        ..Cost::default()
    };

    let (first, size) = (u64::from(access.offset), u64::from(access.size));
    let width = u64::from(target.widest_access(access.alignment));
    for start in (first..first + size).step_by(width as usize) {
        let length = width.min(first + size - start);
        let touched = |unit: u32| {
            let starts = addresses.iter().map(|it| it.wrapping_add(start));
            let count = units(starts, length, unit.into()).len() as u64;
            [count, (distinct * length).div_ceil(unit.into()).min(count)]
        };
        let (sectors, passes) = match (access.space, target.banks) {
            // NVIDIA's first cache is the same banks as its local memory, and looks up four lines at once.
            (Space::Global, Some(banks)) if target.family == Family::Nvidia => {
                let [passes, ideal] = bank_passes(target, banks, lanes, start, length);
                (touched(target.sector_bytes), [passes.max(touched(128)[0].div_ceil(4)), ideal])
            }
            (Space::Global, _) => (touched(target.sector_bytes), touched(target.sector_bytes)),
            (Space::Local, Some(banks)) if access.direction == Direction::Atomic => {
                let turns = atomic_turns(target, access, lanes).into_iter().map(|it| it.1).max();
                let [passes, ideal] = bank_passes(target, banks, lanes, start, length);
                ([0; 2], [passes.max(turns.unwrap_or(0)), ideal])
            }
            (Space::Local, Some(banks)) => {
                ([0; 2], bank_passes(target, banks, lanes, start, length))
            }
            (Space::Constant, _) if target.family == Family::Nvidia => ([0; 2], [distinct, 1]),
            _ => continue,
        };
        let ([sectors, ideal_sectors], [passes, ideal_passes]) =
            (sectors.map(|it| it as f64), passes.map(|it| it as f64));
        cost.add(&Cost { sectors, ideal_sectors, passes, ideal_passes, ..Cost::default() }, 1.0);
    }
    cost
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(gpu: &str, space: Space, [size, alignment]: [u32; 2], address: fn(u64) -> u64) -> Cost {
        let target: Target = gpu.parse().unwrap();
        let access = Access {
            space,
            direction: Direction::Load,
            offset: 0,
            size,
            alignment,
            text: String::new(),
            array: None,
            within: None,
            row_length: None,
            function: None,
            is_uniform: false,
        };
        let lanes: Vec<_> = (0..target.lanes).map(|it| (it, 4096 + address(it.into()))).collect();
        cost(&target, &access, &lanes)
    }

    #[test]
    fn sectors_are_those_that_a_warp_touches() {
        let sectors = |gpu, sizes, address| {
            let cost = of(gpu, Space::Global, sizes, address);
            [cost.sectors, cost.ideal_sectors]
        };
        assert_eq!(sectors("sm_90", [4, 4], |lane| 4 * lane), [4.0, 4.0]);
        assert_eq!(sectors("sm_90", [4, 4], |lane| 4 * lane + 4), [5.0, 4.0]);
        assert_eq!(sectors("sm_90", [4, 4], |lane| 32 * lane), [32.0, 4.0]);
        assert_eq!(sectors("sm_90", [4, 4], |_| 0), [1.0, 1.0]);
        assert_eq!(sectors("sm_90", [16, 16], |lane| 16 * lane), [16.0, 16.0]);
        // Without the alignment it is four loads on NVIDIA, and still one on AMD.
        assert_eq!(sectors("sm_90", [16, 4], |lane| 16 * lane), [64.0, 16.0]);
        assert_eq!(sectors("gfx906", [16, 4], |lane| 16 * lane), [16.0, 16.0]);
    }

    #[test]
    fn passes_are_the_words_in_the_busiest_bank() {
        let passes = |gpu, size, address| {
            let cost = of(gpu, Space::Local, [size; 2], address);
            [cost.passes, cost.ideal_passes]
        };
        assert_eq!(passes("sm_90", 4, |lane| 128 * lane), [32.0, 1.0]);
        assert_eq!(passes("sm_90", 4, |lane| 132 * lane), [1.0, 1.0]);
        assert_eq!(passes("sm_90", 4, |lane| 8 * (lane % 32)), [2.0, 1.0]);
        assert_eq!(passes("sm_90", 1, |lane| lane), [1.0, 1.0]);
        assert_eq!(passes("sm_90", 8, |lane| 8 * lane), [2.0, 2.0]);
        assert_eq!(passes("sm_90", 8, |_| 0), [1.0, 1.0]);
        assert_eq!(passes("sm_90", 16, |lane| 16 * lane), [4.0, 4.0]);
        assert_eq!(passes("gfx906", 4, |lane| 4 * lane), [2.0, 2.0]);
        assert_eq!(passes("xe2", 4, |lane| 64 * lane), [16.0, 1.0]);
    }
}
