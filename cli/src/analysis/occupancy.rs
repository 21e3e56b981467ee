//! Theoretical occupancy: the share of a multiprocessor's warps that a launch can keep resident.
//! Only NVIDIA's drivers tell enough to work it out.

use crate::model::Command;
use collector::api::constants::*;

const WARP: u64 = 32;

/// Every multiprocessor has this many registers, in equal parts, and gives them out in units.
const REGISTERS: u64 = 65_536;
const REGISTER_UNIT: u64 = 256;

/// What one multiprocessor holds: warps, work-groups and KiB of local memory.
fn capacity(capability: [u64; 2]) -> Option<(u64, u64, u64)> {
    Some(match capability {
        [5, 0 | 3] | [6, 0 | 2] => (64, 32, 64),
        [5, 2] | [6, 1] | [7, 0 | 2] => (64, 32, 96),
        [7, 5] => (32, 16, 64),
        [8, 0] => (64, 32, 164),
        [8, 6] => (48, 16, 100),
        [8, 7] => (48, 16, 164),
        [8, 9] | [12, 0] => (48, 24, 100),
        [9 | 10, 0] => (64, 32, 228),
        _ => return None,
    })
}

/// A launch's occupancy, from 0 to 1, and the resource that limits it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub share: f64,
    pub limit: &'static str,
}

/// Or else why it is unknown.
pub fn of(command: &Command) -> Result<Occupancy, &'static str> {
    let launch = command.launch.as_ref().ok_or("it is no kernel")?;
    let capability = [CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV];
    let [Some(major), Some(minor)] =
        capability.map(|part| command.device.as_ref()?.answers.number(part))
    else {
        return Err("the driver does not tell enough");
    };
    let registers = launch.resources.registers.ok_or("record with --nv-verbose")?;
    let local_memory = launch.resources.local_memory.ok_or("the driver does not tell enough")?;
    let sizes = launch.local.as_ref().ok_or("the driver chose the local size")?;
    let items = sizes.iter().fold(1, |items: u64, &size| items.saturating_mul(size));
    compute([major, minor], items, registers, local_memory).ok_or("cltrace does not know this GPU")
}

fn compute(
    capability: [u64; 2],
    items: u64,
    registers: u64,
    local_memory: u64,
) -> Option<Occupancy> {
    let (max_warps, max_groups, kibibytes) = capacity(capability)?;
    let warps = items.div_ceil(WARP).max(1);
    let parts = if capability == [6, 0] { 2 } else { 4 };
    let registers_of_warp =
        registers.max(1).checked_mul(WARP)?.checked_next_multiple_of(REGISTER_UNIT)?;
    // From Ampere on, the driver keeps 1 KiB of local memory for each work-group.
    let (reserved, unit) = if capability[0] >= 8 { (1024, 128) } else { (0, 256) };
    let local_of_group = local_memory.checked_add(reserved)?.checked_next_multiple_of(unit)?;
    let limits = [
        (max_warps / warps, "warps"),
        (max_groups, "work-groups"),
        (REGISTERS / parts / registers_of_warp * parts / warps, "registers"),
        ((kibibytes << 10).checked_div(local_of_group).unwrap_or(u64::MAX), "local memory"),
    ];
    let (groups, limit) = limits.into_iter().min_by_key(|(groups, _)| *groups)?;
    Some(Occupancy { share: (groups * warps) as f64 / max_warps as f64, limit })
}

#[cfg(test)]
mod tests {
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
            let expected = super::Occupancy { share: f64::from(warps) / 64.0, limit };
            assert_eq!(super::compute([9, 0], items, registers, local_memory), Some(expected));
        }
        assert_eq!(super::compute([99, 0], 32, 10, 0), None);
    }
}
