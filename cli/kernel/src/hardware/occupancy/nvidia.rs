//! Computes the occupancy of an NVIDIA multiprocessor, in warps.

use super::{Items, Occupancy, UNKNOWN_GPU, UNTOLD, fitting};
use crate::hardware::Resources;

const WARP: u64 = 32;

/// A multiprocessor's registers, split equally among its partitions, and their allocation unit.
const REGISTERS: u64 = 65_536;
const REGISTER_UNIT: u64 = 256;

/// What one multiprocessor holds: warps, work-groups and KiB of local memory.
fn capacity(capability: [u64; 2]) -> Option<(u64, u64, u64)> {
    Some(match capability {
        [5, 0 | 3] | [6, 0 | 2] => (64, 32, 64),
        [5, 2] | [6, 1] | [7, 0 | 2] => (64, 32, 96),
        [7, 5] => (32, 16, 64),
        [8, 0] => (64, 32, 164),
        [8, 6 | 8] => (48, 16, 100),
        [8, 7] => (48, 16, 164),
        [8, 9] | [12, 0 | 1] => (48, 24, 100),
        [9, 0] | [10, 0 | 3] => (64, 32, 228),
        // 10.1 is the earlier name of 11.0.
        [10, 1] | [11, 0] => (48, 24, 228),
        [10, 7] => (32, 16, 228),
        _ => return None,
    })
}

pub fn of(
    capability: [u64; 2],
    kernel: &Resources,
    items: Items,
) -> Result<Occupancy, &'static str> {
    let registers = kernel.registers.ok_or("record with --nv-verbose")?;
    let local_memory = kernel.local_memory.ok_or(UNTOLD)?;
    let warps = items?.div_ceil(WARP);
    let (slots, max_groups, kibibytes) = capacity(capability).ok_or(UNKNOWN_GPU)?;
    let parts = if capability == [6, 0] { 2 } else { 4 };
    let by_registers =
        fitting(REGISTERS / parts, registers.max(1).saturating_mul(WARP), REGISTER_UNIT);
    // From Ampere on, the driver keeps 1 KiB of local memory for each work-group.
    let (reserved, unit) = if capability[0] >= 8 { (1024, 128) } else { (0, 256) };
    let limits = [
        (slots / warps, "warps"),
        (max_groups, "work-groups"),
        (by_registers * parts / warps, "registers"),
        (fitting(kibibytes << 10, local_memory.saturating_add(reserved), unit), "local memory"),
    ];
    Ok(Occupancy::within(slots, warps, &limits))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel(registers: u64, local_memory: u64) -> Resources {
        let (registers, local_memory) = (Some(registers), Some(local_memory));
        Resources { registers, local_memory, ..Resources::default() }
    }

    /// The warps are those of `cuOccupancyMaxActiveBlocksPerMultiprocessor` on an H200, for the
    /// kernels of tests/gpu/occupancy.c.
    #[test]
    fn agrees_with_cuda_on_hopper() {
        let cases = [
            (256, 10, 1, 64, "warps"),
            (32, 10, 1, 32, "work-groups"),
            (224, 10, 1, 63, "warps"),
            (64, 12, 20_004, 22, "local memory"),
            (128, 12, 44_004, 20, "local memory"),
            (192, 48, 1, 36, "registers"),
            (128, 127, 1, 16, "registers"),
            (64, 255, 1, 8, "registers"),
        ];
        for (items, registers, local_memory, warps, limit) in cases {
            let expected = Occupancy { share: f64::from(warps) / 64.0, limit };
            assert_eq!(of([9, 0], &kernel(registers, local_memory), Ok(items)), Ok(expected));
        }
        assert_eq!(of([99, 0], &kernel(10, 0), Ok(32)), Err(UNKNOWN_GPU));
    }

    #[test]
    fn later_multiprocessors_differ_in_warps_and_work_groups() {
        for (capability, slots) in [([10, 1], 48), ([10, 3], 64), ([10, 7], 32), ([11, 0], 48)] {
            let half = Occupancy { share: 0.5, limit: "work-groups" };
            assert_eq!(of(capability, &kernel(16, 0), Ok(32)), Ok(half));
            let five_groups = Occupancy { share: 20.0 / f64::from(slots), limit: "local memory" };
            assert_eq!(of(capability, &kernel(16, 44_004), Ok(128)), Ok(five_groups));
        }
    }
}
