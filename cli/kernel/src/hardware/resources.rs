//! What a kernel needs of a device, from the driver's answers, its build log and its binary.

use super::Gfx;
use crate::words;
use collector::api::constants::*;
use collector::read::Field;

/// What a kernel needs on one device, in bytes apart from the registers. None is unknown.
#[derive(Clone, Copy, Default)]
pub struct Resources {
    pub local_memory: Option<u64>,
    pub private_memory: Option<u64>,
    /// Those of a work-item; on Intel's GPUs, those of a hardware thread.
    pub registers: Option<u64>,
    /// Those of a wavefront, on AMD's GPUs.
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
    /// A work-group runs best with a multiple of this many.
    pub group_multiple: Option<u64>,
    /// The local size that its source demands.
    pub required_group: Option<[u64; 3]>,
}

impl Resources {
    /// Adds the driver's answer to a question about the kernel.
    pub fn learn(&mut self, question: u32, answer: &[u8]) {
        let number = words::number(answer);
        match question {
            CL_KERNEL_WORK_GROUP_SIZE => self.max_group = number,
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => self.group_multiple = number,
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                let sizes: Vec<_> = words::words(Field::Block(answer)).collect();
                self.required_group = sizes.try_into().ok().filter(|sizes| *sizes != [0; 3]);
            }
            // For a clone, the answer includes the arguments that it was born with.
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

    /// The driver's answers, with what the `binary` says. That knows better: AMD's driver gives the
    /// device's wavefront size, and not the kernel's. But a driver may add memory of its own.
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

    /// Adds what `ptxas` said of a kernel, in a log of NVIDIA's compiler.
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
