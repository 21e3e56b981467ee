//! Chooses where the machine code for a device, or for the GPU that `--as` names, comes from.

use crate::code::{self, MachineCode};
use crate::offline::{self, Gpu};
use crate::{cpu, nvidia};
use anyhow::{Result, bail};
use kernel::hardware::Architecture;
use replay::session::LaunchSession;

/// The code of the launch's kernel for the session's device, or for the architecture called `gpu`. An
/// error says why there is none.
pub fn machine_code(session: &mut LaunchSession, gpu: Option<&str>) -> Result<MachineCode> {
    let gpu = gpu.map(|name| name.trim().to_lowercase());
    let architecture = session.architecture()?;
    let platform = session.device().name.platform.clone();
    match (gpu.as_deref(), architecture) {
        (Some(name), _) if !name.starts_with("sm_") => {
            offline::compile(session, &Gpu::named(name)?)
        }
        (name, Architecture::Nvidia(capability)) => nvidia::machine_code(session, capability, name),
        (Some(name), _) => bail!(
            "NVIDIA's only OpenCL compiler is in its driver, so code for {name} needs one of its GPUs"
        ),
        (None, Architecture::Amd(_) | Architecture::Intel(_)) => {
            offline::for_device(session, architecture)
        }
        (None, Architecture::Other) => match code::is_cpu(session)? {
            true if platform == "Portable Computing Language" => cpu::pocl::machine_code(session),
            true if platform.starts_with("Intel") => cpu::intel::machine_code(session),
            _ => bail!("cltrace cannot get machine code from the platform {platform}"),
        },
    }
}
