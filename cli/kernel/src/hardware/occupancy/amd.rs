//! Computes the occupancy of an AMD compute unit or work-group processor, in wavefronts.

use super::{Items, Occupancy, UNKNOWN_GPU, UNTOLD, fitting};
use crate::hardware::{Amd, Gfx, Resources};

/// Each work-group of several wavefronts takes one of a compute unit's barriers.
const BARRIERS: u64 = 16;

/// The capacity of one SIMD: wavefronts, vector registers of 64 lanes, and the allocation unit for registers.
fn capacity(gfx: Gfx) -> Option<(u64, u64, u64)> {
    Some(match gfx {
        Gfx(9, 0, 10) | Gfx(9, 4 | 5, _) => (8, 512, 8),
        Gfx(6..=9, ..) => (10, 256, 4),
        Gfx(10, 1, _) => (20, 512, 4),
        Gfx(11, 0, 0 | 1) | Gfx(11, 5, 1) | Gfx(12, 0, _) => (16, 768, 12),
        Gfx(10, 3, _) | Gfx(11, 0 | 5 | 7, _) | Gfx(12, 5, _) => (16, 512, 8),
        _ => return None,
    })
}

/// The bytes of local memory in a compute unit, and their allocation unit. From gfx103x on, that unit is
/// larger than the one in which a code object states its requirement.
fn local_memory(gfx: Gfx) -> (u64, u64) {
    match gfx {
        Gfx(6, ..) => (64 << 10, 256),
        Gfx(9, 5, _) => (160 << 10, 1280),
        Gfx(12, 5, _) => (320 << 10, 2048),
        Gfx(10, 3, _) | Gfx(11.., ..) => (64 << 10, 1024),
        _ => (64 << 10, 512),
    }
}

/// How many wavefronts fit into a SIMD's scalar registers. On RDNA they are no limit.
fn by_scalar_registers(gfx: Gfx, count: u64) -> u64 {
    match gfx.0 {
        ..=7 => fitting(512, count, 8).max(5),
        8 | 9 => fitting(800, count, 1),
        _ => u64::MAX,
    }
}

pub fn of(gpu: &Amd, kernel: &Resources, items: Items) -> Result<Occupancy, &'static str> {
    let (registers, local) = kernel.registers.zip(kernel.local_memory).ok_or(UNTOLD)?;
    let gfx = gpu.gfx(kernel).ok_or(UNKNOWN_GPU)?;
    let (waves_per_simd, file, unit) = capacity(gfx).ok_or(UNKNOWN_GPU)?;
    let lanes =
        if gfx.0 >= 10 { kernel.sub_group_size.or(kernel.group_multiple) } else { Some(64) };
    let lanes = lanes.filter(|lanes| [32, 64].contains(lanes)).ok_or(UNTOLD)?;
    let waves = items?.div_ceil(lanes);
    let compute_units = if gpu.uses_wgps(kernel) { 2 } else { 1 };
    let simds = compute_units * if gfx.has_wgps() { 2 } else { 4 };
    let groups = |per_simd: u64| per_simd.saturating_mul(simds) / waves;
    let (local_room, local_unit) = local_memory(gfx);
    let limits = [
        (groups(waves_per_simd), "wavefronts"),
        (if waves > 1 { compute_units * BARRIERS } else { u64::MAX }, "work-groups"),
        (groups(fitting(file * 64 / lanes, registers, unit * 64 / lanes)), "registers"),
        (
            groups(by_scalar_registers(gfx, kernel.scalar_registers.unwrap_or(0))),
            "scalar registers",
        ),
        (fitting(compute_units * local_room, local, local_unit), "local memory"),
    ];
    Ok(Occupancy::within(simds * waves_per_simd, waves, &limits))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The compiler counts wavefronts on one SIMD, so tests/e2e/occupancy.rs cannot show this.
    #[test]
    fn only_whole_work_groups_are_resident() {
        let share = |target, items, registers| {
            let kernel = Resources {
                target: Some(target),
                registers: Some(registers),
                local_memory: Some(0),
                sub_group_size: Some(32),
                ..Resources::default()
            };
            of(&Amd::default(), &kernel, Ok(items)).map(|it| (it.share, it.limit))
        };
        assert_eq!(share(Gfx(9, 0, 6), 1024, 8), Ok((32.0 / 40.0, "wavefronts")));
        assert_eq!(share(Gfx(9, 0, 6), 1024, 36), Ok((16.0 / 40.0, "registers")));
        assert_eq!(share(Gfx(10, 3, 0), 256, 100), Ok((32.0 / 64.0, "registers")));
        assert_eq!(share(Gfx(9, 0, 6), u64::MAX, u64::MAX), Ok((0.0, "wavefronts")));
        assert_eq!(share(Gfx(13, 0, 0), 64, 8), Err(UNKNOWN_GPU));
    }

    /// The expected values are work-groups of four wavefronts, in a core with room for 16 or 20.
    #[test]
    fn local_memory_is_given_out_in_each_familys_unit() {
        let cases = [
            (Gfx(10, 1, 0), 8200, 15.0 / 20.0),
            (Gfx(10, 3, 0), 8200, 14.0 / 16.0),
            (Gfx(11, 7, 0), 8200, 14.0 / 16.0),
            (Gfx(12, 0, 1), 8200, 14.0 / 16.0),
            (Gfx(12, 5, 0), 20_500, 14.0 / 16.0),
            (Gfx(12, 5, 0), 65_536, 5.0 / 16.0),
        ];
        for (target, bytes, share) in cases {
            let kernel = Resources {
                target: Some(target),
                registers: Some(8),
                local_memory: Some(bytes),
                sub_group_size: Some(32),
                ..Resources::default()
            };
            let expected = Occupancy { share, limit: "local memory" };
            assert_eq!(of(&Amd::default(), &kernel, Ok(128)), Ok(expected), "{target:?}");
        }
    }
}
