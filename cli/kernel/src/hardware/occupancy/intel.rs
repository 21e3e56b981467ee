//! Computes the occupancy of an Intel Xe core or sub-slice, in EU threads.

use super::{Items, Occupancy, UNKNOWN_GPU, UNTOLD, fitting};
use crate::hardware::{Intel, Resources};

const BARRIERS: u64 = 32;

/// An EU's threads share this many registers.
const REGISTERS: u64 = 1024;

/// The sizes, in KiB, in which a work-group's local memory is allocated. GPUs that allow a work-group at
/// most 64 KiB use only the powers of two.
const LOCAL_SIZES: [u64; 11] = [1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128];

/// The bytes of local memory in a core: the most that Intel's driver configures. That may be more than
/// one work-group can have.
fn local_memory(gpu: &Intel) -> Option<u64> {
    match gpu.ip_version {
        Some((12, 55 | 57 | 74)) => Some(128 << 10),
        Some((12, 56 | 70 | 71)) => Some(96 << 10),
        Some((20, 1 | 2)) => Some(160 << 10),
        Some((30, _)) => Some(192 << 10),
        _ => gpu.local_memory,
    }
}

fn by_local_memory(gpu: &Intel, bytes: u64) -> Option<u64> {
    if bytes == 0 {
        return Some(u64::MAX);
    }
    let has_steps_between = gpu.local_memory? > 64 << 10;
    let offered = LOCAL_SIZES.into_iter().filter(|it| has_steps_between || it.is_power_of_two());
    let given = offered.map(|size| size << 10).find(|&size| size >= bytes).unwrap_or(bytes);
    Some(local_memory(gpu)? / given)
}

/// The work-items in a thread.
fn simd_width(gpu: &Intel, kernel: &Resources) -> Option<u64> {
    // Where EUs run in pairs, the preferred work-group size multiple is twice the SIMD width.
    let has_pairs = matches!(gpu.ip_version, Some((12, ..60 | 70..)));
    let halved = |multiple: u64| if has_pairs { multiple / 2 } else { multiple }.clamp(8, 32);
    kernel.sub_group_size.filter(|&size| size > 0).or(kernel.group_multiple.map(halved))
}

pub fn of(gpu: &Intel, kernel: &Resources, items: Items) -> Result<Occupancy, &'static str> {
    let (eus, threads_per_eu) = gpu.eus_per_core.zip(gpu.threads_per_eu).ok_or(UNTOLD)?;
    if gpu.ip_version.is_some_and(|(architecture, _)| architecture > 30) {
        return Err(UNKNOWN_GPU);
    }
    // Up to Xe-LP, an EU has seven threads or fewer, and each has 128 registers whatever it runs.
    let registers = kernel.registers.or((threads_per_eu <= 7).then_some(128)).ok_or(UNTOLD)?;
    let by_local_memory =
        kernel.local_memory.and_then(|it| by_local_memory(gpu, it)).ok_or(UNTOLD)?;
    let width = simd_width(gpu, kernel).ok_or(UNTOLD)?;
    let threads = items?.div_ceil(width);
    let slots = eus.saturating_mul(threads_per_eu);
    let limits = [
        (slots / threads, "threads"),
        (fitting(REGISTERS, registers, 32).saturating_mul(eus) / threads, "registers"),
        (by_local_memory, "local memory"),
        (fitting(BARRIERS, kernel.barriers.unwrap_or(0), 1), "barriers"),
    ];
    Ok(Occupancy::within(slots, threads, &limits))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(ip_version: (u64, u64), eus: u64, threads: u64, kibibytes: u64) -> Intel {
        Intel {
            ip_version: Some(ip_version),
            eus_per_core: Some(eus),
            threads_per_eu: Some(threads),
            local_memory: Some(kibibytes << 10),
        }
    }

    /// The threads are those that Intel's driver reckons with for each size of register file.
    #[test]
    fn xe3_trades_threads_for_registers_in_steps() {
        for (registers, threads) in [(64, 10), (96, 10), (128, 8), (160, 6), (192, 5), (256, 4)] {
            let kernel = Resources {
                registers: Some(registers),
                local_memory: Some(0),
                sub_group_size: Some(16),
                ..Resources::default()
            };
            let found = of(&gpu((30, 0), 8, 10, 128), &kernel, Ok(128)).unwrap();
            assert_eq!(found.share, f64::from(threads) / 10.0);
        }
    }

    #[test]
    fn a_core_may_have_more_local_memory_than_a_work_group_can() {
        // Battlemage twice, Lunar Lake and Panther Lake.
        for (ip_version, groups) in [((20, 1), 5), ((20, 2), 5), ((20, 4), 4), ((30, 0), 6)] {
            assert_eq!(by_local_memory(&gpu(ip_version, 8, 8, 128), 30 << 10), Some(groups));
        }
    }

    #[test]
    fn a_driver_that_tells_only_the_preferred_multiple_is_enough_for_xe_lp() {
        let kernel =
            Resources { local_memory: Some(0), group_multiple: Some(32), ..Resources::default() };
        let three_groups = Occupancy { share: 96.0 / 112.0, limit: "threads" };
        assert_eq!(of(&gpu((12, 0), 16, 7, 64), &kernel, Ok(512)), Ok(three_groups));
        assert_eq!(of(&gpu((12, 55), 16, 8, 64), &kernel, Ok(512)), Err(UNTOLD));
    }
}
