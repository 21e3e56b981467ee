//! What the rules need to know of a kernel's machine code.

use isa::{Kind, MachineCode};
use kernel::hardware::occupancy::{self, Occupancy};
use kernel::hardware::{Architecture, Resources};

/// So few registers never limit the occupancy on NVIDIA.
const FEW_REGISTERS: u64 = 16;

/// Whatever is none or empty is not known.
#[derive(Default)]
pub struct Compiled {
    pub resources: Resources,
    pub occupancy: Option<Occupancy>,
    /// That which the target's driver chooses, if the launch leaves it the choice.
    pub local_size: Option<Vec<u64>>,
    pub has_doubles: Option<bool>,
    /// The line with the most spills is first.
    pub spill_locations: Vec<String>,
    pub vectorised: Option<bool>,
    /// Why loops were not vectorised, each with its location.
    pub obstacles: Vec<(Option<String>, String)>,
}

impl Compiled {
    /// `told` is what the driver's queries say of the kernel.
    pub fn of(code: MachineCode, told: Resources) -> Self {
        let has_instructions =
            [Kind::Integer, Kind::Float, Kind::Double].iter().any(|&kind| code.count(kind) > 0);
        Self {
            resources: Resources {
                max_group: told.max_group,
                group_multiple: told.group_multiple,
                ..code.resources
            },
            occupancy: code.occupancy.ok(),
            has_doubles: has_instructions.then(|| code.count(Kind::Double) > 0),
            spill_locations: code.locations_of(Kind::Private),
            vectorised: code.vectorised,
            local_size: code.local_size,
            obstacles: code.vectorisation.map(|it| it.obstacles).unwrap_or_default(),
        }
    }

    /// Drivers differ too much in what they call private memory.
    pub fn without_code(told: Resources) -> Self {
        Self { resources: Resources { private_memory: None, ..told }, ..Self::default() }
    }

    /// Without NVIDIA's compiler the registers are unknown, but the other limits on occupancy are not.
    pub fn bound_occupancy(
        &mut self,
        capability: [u64; 2],
        local_memory: Option<u64>,
        local_size: &[u64],
    ) {
        if self.occupancy.is_none() && self.resources.registers.is_none() {
            self.resources.local_memory = local_memory;
            let resources = Resources { registers: Some(FEW_REGISTERS), ..self.resources };
            self.occupancy = occupancy::of(
                Some(&Architecture::Nvidia(capability)),
                &resources,
                Some(local_size),
            )
            .ok();
        }
    }
}
