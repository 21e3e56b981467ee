//! The warps, sectors and banks by which a kernel's accesses are judged.

use kernel::hardware::{Architecture, Gfx, Resources};
use serde::Serialize;
use std::str::FromStr;

const INTEL_NAMES: [&str; 7] = ["xe", "xe-lp", "xe-lpg", "xe-hpg", "xe-hpc", "xe2", "xe3"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Nvidia,
    Amd,
    Intel,
    OtherGpu,
    Cpu,
}

/// The names of the fields are keys of `profile --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Target {
    pub name: String,
    pub family: Family,
    /// The work-items that run each instruction together.
    pub lanes: u32,
    /// The least that a request takes from global memory.
    pub sector_bytes: u32,
    /// The four-byte banks of local memory. None if there are none, or if they are unknown.
    pub banks: Option<u32>,
}

impl Target {
    fn nvidia(name: String) -> Self {
        Self { name, family: Family::Nvidia, lanes: 32, sector_bytes: 32, banks: Some(32) }
    }

    fn amd(gfx @ Gfx(major, minor, step): Gfx) -> Self {
        Self {
            name: format!("gfx{major}{minor:x}{step:x}"),
            family: Family::Amd,
            lanes: if major >= 10 { 32 } else { 64 },
            sector_bytes: if (major, minor) >= (9, 4) { 128 } else { 64 },
            banks: Some(if gfx == Gfx(9, 5, 0) { 64 } else { 32 }),
        }
    }

    fn intel(name: String) -> Self {
        Self { name, family: Family::Intel, lanes: 16, sector_bytes: 64, banks: Some(16) }
    }

    /// Sixteen floats fill a cache line, and the widest vector register.
    pub fn cpu() -> Self {
        Self { name: "cpu".into(), family: Family::Cpu, lanes: 16, sector_bytes: 64, banks: None }
    }

    /// That of a GPU, for a kernel that it has compiled. `cache_line` is what its driver says.
    pub fn of_gpu(gpu: &Architecture, kernel: &Resources, cache_line: Option<u64>) -> Self {
        let other = Self {
            name: "gpu".into(),
            family: Family::OtherGpu,
            lanes: kernel.group_multiple.unwrap_or(32).clamp(1, 128) as u32,
            sector_bytes: cache_line.unwrap_or(64).clamp(16, 128).next_power_of_two() as u32,
            banks: None,
        };
        let target = match gpu {
            Architecture::Nvidia([major, minor]) => Self::nvidia(format!("sm_{major}{minor}")),
            Architecture::Amd(amd) => amd.gfx(kernel).map_or(other, Self::amd),
            Architecture::Intel(_) => Self::intel("xe".into()),
            Architecture::Other => other,
        };
        let lanes = kernel.sub_group_size.filter(|it| (1..=128).contains(it));
        Self { lanes: lanes.map_or(target.lanes, |it| it as u32), ..target }
    }

    /// The cores of the usual GPU with this architecture, or else of a small one.
    pub fn usual_cores(&self) -> u64 {
        match &self.name[..] {
            "sm_70" => 80,
            "sm_80" => 108,
            "sm_90" | "sm_90a" => 132,
            "sm_100" => 148,
            "gfx906" => 60,
            "gfx908" | "gfx90a" => 104,
            "gfx942" => 304,
            "gfx1100" => 48,
            "xe-hpc" => 56,
            _ => 8,
        }
    }

    /// NVIDIA's compute capability.
    pub fn capability(&self) -> Option<[u64; 2]> {
        let number: u64 =
            self.name.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()?;
        Some([number / 10, number % 10])
    }

    pub fn is_cpu(&self) -> bool {
        self.family == Family::Cpu
    }

    /// The vendor's word for the work-items that run together.
    pub fn warp(&self) -> &'static str {
        match self.family {
            Family::Nvidia => "warp",
            Family::Amd => "wavefront",
            _ => "sub-group",
        }
    }

    /// Atomics on global memory take turns within so many bytes.
    pub fn atomic_bytes(&self) -> u32 {
        if self.family == Family::Nvidia { 256 } else { self.sector_bytes }
    }

    /// The least that the device moves from or to its DRAM.
    pub fn burst_bytes(&self) -> u32 {
        self.sector_bytes.max(64)
    }

    /// The most bytes that one instruction moves for a work-item, at an address with this alignment.
    pub fn widest_access(&self, alignment: u32) -> u32 {
        match self.family {
            Family::Cpu => u32::MAX,
            Family::Nvidia => alignment.clamp(1, 16),
            _ if alignment >= 4 => 16,
            _ => alignment.max(1),
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase();
        let capability = name.strip_prefix("sm_").map(|it| it.trim_end_matches(['a', 'f']));
        if capability.and_then(|it| it.parse().ok()).is_some_and(|it: u32| (50..200).contains(&it))
        {
            Ok(Self::nvidia(name))
        } else if let Some(gfx) = Gfx::parse(&name).filter(|it| (7..=13).contains(&it.0)) {
            Ok(Self::amd(gfx))
        } else if INTEL_NAMES.contains(&&name[..]) {
            Ok(Self::intel(name))
        } else {
            Err(format!(
                "a GPU is like sm_90 for NVIDIA, like gfx1100 for AMD, or one of {} for Intel",
                INTEL_NAMES.join(", ")
            ))
        }
    }
}
