//! Collects a kernel's resource use from the driver's queries, the build log and the binary.

use super::Gfx;
use crate::words;
use collector::api::constants::*;
use collector::read::Field;

/// A kernel's resource use on one device. Memory is in bytes, and none means unknown.
#[derive(Clone, Copy, Default)]
pub struct Resources {
    pub local_memory: Option<u64>,
    pub private_memory: Option<u64>,
    /// The registers of a work-item or, on Intel's GPUs, of a hardware thread.
    pub registers: Option<u64>,
    /// The scalar registers of a wavefront, on AMD's GPUs.
    pub scalar_registers: Option<u64>,
    pub spills: Option<u64>,
    /// The work-items in a hardware thread.
    pub sub_group_size: Option<u64>,
    /// The hardware barriers that a work-group takes, on Intel's GPUs.
    pub barriers: Option<u64>,
    /// What it was compiled for, on AMD's GPUs.
    pub target: Option<Gfx>,
    /// Whether it was compiled to spread a work-group over both halves of a work-group processor.
    pub wgp_mode: Option<bool>,
    /// The most work-items in a work-group.
    pub max_group: Option<u64>,
    /// The preferred work-group size multiple.
    pub group_multiple: Option<u64>,
    /// The local size from `reqd_work_group_size`.
    pub required_group: Option<[u64; 3]>,
}

impl Resources {
    /// Adds the result of a query about the kernel.
    pub fn learn(&mut self, question: u32, answer: &[u8]) {
        let number = words::number(answer);
        match question {
            CL_KERNEL_WORK_GROUP_SIZE => self.max_group = number,
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => self.group_multiple = number,
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                let sizes: Vec<_> = words::words(Field::Block(answer)).collect();
                self.required_group = sizes.try_into().ok().filter(|sizes| *sizes != [0; 3]);
            }
            // Keep the first result: a clone's would include the local arguments that it inherited.
            CL_KERNEL_LOCAL_MEM_SIZE => self.local_memory = self.local_memory.or(number),
            CL_KERNELINFO_USED_LDS_SIZE => self.local_memory = self.local_memory.max(number),
            CL_KERNEL_PRIVATE_MEM_SIZE => self.private_memory = number,
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => self.spills = number,
            CL_KERNELINFO_USED_VGPRS | CL_KERNEL_REGISTER_COUNT_INTEL => self.registers = number,
            CL_KERNELINFO_USED_SGPRS => self.scalar_registers = number,
            CL_KERNELINFO_WAVEFRONT_SIZE | CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => {
                self.sub_group_size = number
            }
            _ => {}
        }
    }

    /// Combines the driver's figures with those of the `binary`. The binary wins, because AMD's driver
    /// reports the device's wavefront size and not the kernel's. For memory the larger wins, since a
    /// driver may add some.
    pub fn with(self, binary: &Self) -> Self {
        Self {
            local_memory: self.local_memory.max(binary.local_memory),
            private_memory: self.private_memory.max(binary.private_memory),
            spills: self.spills.max(binary.spills),
            registers: binary.registers.or(self.registers),
            scalar_registers: binary.scalar_registers.or(self.scalar_registers),
            sub_group_size: binary.sub_group_size.or(self.sub_group_size),
            barriers: binary.barriers,
            target: binary.target,
            wgp_mode: binary.wgp_mode,
            ..self
        }
    }

    /// Adds the registers and spills that `ptxas` reported for a kernel, from NVIDIA's build log.
    pub fn read_log(&mut self, log: &[u8], kernel: &str) -> Option<()> {
        let log = String::from_utf8_lossy(log);
        let (_, rest) = log.split_once(&format!("Compiling entry function '{kernel}'"))?;
        let section = rest.split("Compiling entry function").next()?;
        let before = |words: &str| section.split_once(words)?.0.rsplit(' ').next()?.parse().ok();
        (self.registers, self.spills) = (before(" registers"), before(" bytes spill stores"));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn registers_and_spills_are_those_of_the_named_kernel() {
        let section = |name: &str, spills: u32, registers: u32| {
            format!(
                "ptxas info    : Compiling entry function '{name}' for 'sm_90a'\n\
                 ptxas         .     400 bytes stack frame, {spills} bytes spill stores, 0 bytes spill loads\n\
                 ptxas info    : Used {registers} registers, used 0 barriers\n"
            )
        };
        let (log, mut found) =
            (section("ab", 8, 255) + &section("a", 12, 13), super::Resources::default());
        assert_eq!(found.read_log(log.as_bytes(), "b"), None);
        found.read_log(log.as_bytes(), "a");
        assert_eq!((found.registers, found.spills), (Some(13), Some(12)));
    }
}
