//! Identifies a device's architecture from the results of `clGetDeviceInfo`.

use super::{Gfx, Resources};
use collector::api::constants::*;

const AMD: u64 = 0x1002;
const INTEL: u64 = 0x8086;

#[derive(Clone, Copy, Debug, Default)]
pub struct Amd {
    named: Option<Gfx>,
    /// The instruction set as far as the major and minor version determine it.
    family: Option<Gfx>,
    simds_per_unit: Option<u64>,
}

impl Amd {
    /// The instruction set. Older drivers give only a code name, and then the kernel's binary tells it.
    pub fn gfx(&self, kernel: &Resources) -> Option<Gfx> {
        self.named.or(kernel.target).or(self.family)
    }

    /// Whether the driver's compute units are RDNA's work-group processors, of two CUs each.
    fn counts_wgps(&self, kernel: &Resources) -> bool {
        self.gfx(kernel).is_some_and(Gfx::has_wgps) && self.simds_per_unit != Some(2)
    }

    /// Whether a work-group of the kernel spreads over a work-group processor.
    pub fn uses_wgps(&self, kernel: &Resources) -> bool {
        self.gfx(kernel).is_some_and(Gfx::has_wgps)
            && kernel.wgp_mode.unwrap_or(self.counts_wgps(kernel))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Intel {
    /// The architecture and its release: 12 and 55 for an Arc A770.
    pub ip_version: Option<(u64, u64)>,
    pub eus_per_core: Option<u64>,
    pub threads_per_eu: Option<u64>,
    /// The most local memory that one work-group may have.
    pub local_memory: Option<u64>,
}

/// A device's vendor, with what is known of its architecture.
#[derive(Clone, Copy, Debug)]
pub enum Architecture {
    Amd(Amd),
    Intel(Intel),
    /// With its compute capability.
    Nvidia([u64; 2]),
    Other,
}

/// The units of a device that each run whole work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cores {
    pub count: u64,
    /// The vendor's name for them.
    pub name: &'static str,
}

impl Architecture {
    /// `number` gives the device's value for a `param_name`.
    pub fn of(name: Option<&str>, number: impl Fn(u32) -> Option<u64>) -> Self {
        let positive = |question| number(question).filter(|&number| number > 0);
        if number(CL_DEVICE_TYPE).is_some_and(|ty| ty & CL_DEVICE_TYPE_CPU != 0) {
            return Self::Other;
        }
        let capability =
            [CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV];
        if let [Some(major), Some(minor)] = capability.map(&number) {
            return Self::Nvidia([major, minor]);
        }
        match number(CL_DEVICE_VENDOR_ID) {
            Some(AMD) => {
                let part = |question| u8::try_from(number(question)?).ok();
                let family = part(CL_DEVICE_GFXIP_MAJOR_AMD).zip(part(CL_DEVICE_GFXIP_MINOR_AMD));
                Self::Amd(Amd {
                    named: name.and_then(Gfx::parse),
                    // The members of gfx11 differ in their number of registers, so the family is not enough.
                    family: family.filter(|it| it.0 != 11).map(|it| Gfx(it.0, it.1, 0)),
                    simds_per_unit: positive(CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD),
                })
            }
            Some(INTEL) => Self::Intel(Intel {
                ip_version: positive(CL_DEVICE_IP_VERSION_INTEL)
                    .map(|it| (it >> 22, it >> 14 & 255)),
                eus_per_core: positive(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL),
                threads_per_eu: positive(CL_DEVICE_NUM_THREADS_PER_EU_INTEL),
                local_memory: positive(CL_DEVICE_LOCAL_MEM_SIZE),
            }),
            _ => Self::Other,
        }
    }

    /// `units` is the device's `CL_DEVICE_MAX_COMPUTE_UNITS`.
    pub fn cores(&self, units: u64, kernel: &Resources) -> Option<Cores> {
        let (count, name) = match self {
            // Slices times sub-slices would include those that are switched off.
            Self::Intel(gpu) => (units.div_ceil(gpu.eus_per_core?), "Xe cores"),
            Self::Amd(gpu) => match (gpu.counts_wgps(kernel), gpu.uses_wgps(kernel)) {
                (true, true) => (units, "work-group processors"),
                (false, true) => (units / 2, "work-group processors"),
                (true, false) => (units.saturating_mul(2), "compute units"),
                (false, false) => (units, "compute units"),
            },
            Self::Nvidia(_) | Self::Other => (units, "compute units"),
        };
        (count > 0).then_some(Cores { count, name })
    }
}

#[cfg(test)]
mod tests {
    use super::Gfx;

    #[test]
    fn names_of_instruction_sets_are_parsed() {
        assert_eq!(Gfx::parse("gfx90a:sramecc+:xnack-"), Some(Gfx(9, 0, 10)));
        assert_eq!(Gfx::parse("gfx1151"), Some(Gfx(11, 5, 1)));
        for target in ["amdgcn-amd-amdhsa--gfx1250:xnack-", "amdgcn-amd-amdhsa-unknown-gfx1250"] {
            assert_eq!(Gfx::of_target(target), Some(Gfx(12, 5, 0)), "{target}");
        }
        for name in ["Ellesmere", "gfx", "gfx10-3-generic", "gfx9-generic", "gfxé"] {
            assert_eq!(Gfx::parse(name), None, "{name}");
        }
    }
}
