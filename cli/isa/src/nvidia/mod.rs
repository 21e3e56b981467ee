//! Machine code for NVIDIA's GPUs. The driver's binary is PTX, and its build log tells the registers. The
//! CUDA toolkit turns that PTX into SASS.

mod build;
pub mod ptx;
mod sass;

pub use build::Build;

use crate::code::{self, MachineCode};
use anyhow::{Context, Result};
use collector::api::constants::*;
use kernel::hardware::Architecture;
use replay::program::recipe::Recipe;
use replay::session::LaunchSession;

/// A multiprocessor has registers for 1,024 work-items, the most in a work-group, if each takes no more.
const REGISTERS_OF_ANY_GROUP: u64 = 64;

/// A work-group of so many work-items fits, however many registers each takes.
const MODEST_GROUP: u64 = 256;

const LOCAL_SIZE_PROBE: &str = "kernel void cltrace_local_size(global ulong *sizes) {
    if (get_global_id(0) == 0 && get_global_id(1) == 0 && get_global_id(2) == 0)
        for (int d = 0; d < 3; d++) sizes[d] = get_local_size(d);
}";

/// The launch's local size. No query tells what the driver chooses for a null one, so a small kernel
/// reports it from a launch of the same size. None if the real kernel might get another.
pub fn local_size(session: &mut LaunchSession, registers: Option<u64>) -> Result<Option<Vec<u64>>> {
    if let Some(stated) = code::stated_local_size(session)? {
        return Ok(Some(stated));
    }
    let global = session.slice().launch.sizes[1].clone();
    let probe =
        session.build_named(&Recipe::of_source(LOCAL_SIZE_PROBE, ""), "cltrace_local_size")?;
    let (buffer, bytes) = (session.buffer(24)?, 8 * global.len() as u64);
    session.run_own(probe, &[buffer.argument()], &[Vec::new(), global, Vec::new()])?;
    let answer = session.read(buffer, 0..bytes)?;
    session.free(buffer)?;
    session.release(probe)?;
    let sizes: Vec<_> = answer.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let items = sizes.iter().copied().fold(1, u64::saturating_mul);
    let is_same = items <= MODEST_GROUP || registers.is_some_and(|it| it <= REGISTERS_OF_ANY_GROUP);
    Ok((items > 0 && is_same).then_some(sizes))
}

/// The compute capability in a name such as `sm_90a` or `sm_120`.
fn capability(name: &str) -> Option<[u64; 2]> {
    let number: u64 = name.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()?;
    Some([number / 10, number % 10])
}

/// The code for the session's device, which has the capability `own`, or for another of NVIDIA's.
pub fn machine_code(
    session: &mut LaunchSession,
    own: [u64; 2],
    wanted: Option<&str>,
) -> Result<MachineCode> {
    let name = wanted.map_or(format!("sm_{}{}", own[0], own[1]), String::from);
    let capability =
        capability(&name).with_context(|| format!("{name} is no compute capability"))?;
    let (build, kernel) = (Build::new(session)?, session.slice().launch.name.clone());
    let in_driver = build::resources(&build.log, &kernel);
    let instructions = ptx::parse(&build.ptx, &kernel, &build.sources);
    let instructions = instructions.context("the driver's PTX lacks the kernel")?;
    let assembled = sass::assemble(&build, &kernel, &name);

    let compiler = format!("NVIDIA's driver {}", session.device_text(CL_DRIVER_VERSION)?);
    let mut code = MachineCode::new(&name, compiler.trim(), build.sources);
    (code.resources, code.build_log) = (in_driver, build::shortened_log(&build.log, &kernel));
    match assembled {
        Ok(sass::Assembled { instructions, log }) => {
            let in_toolkit = build::resources(&log, &kernel);
            if capability != own || in_driver.registers.is_none() {
                (code.resources, code.build_log) =
                    (in_toolkit, build::shortened_log(&log, &kernel));
                code.compiler += " and the toolkit's ptxas";
            } else if let Some(used) =
                in_toolkit.registers.filter(|&it| Some(it) != in_driver.registers)
            {
                code.notes.push(format!(
                    "the figures are the driver's; the SASS is that of the toolkit's ptxas, which uses {used} registers"
                ));
            }
            match instructions {
                Ok(instructions) => code.add("SASS", instructions),
                Err(why) => code.notes.push(format!("no SASS: {why:#}")),
            }
        }
        Err(why) if capability != own => {
            return Err(why.context(format!("cannot compile for {name}")));
        }
        Err(why) => code.notes.push(format!("no SASS: {why:#}")),
    }
    code.add("PTX", instructions);
    if let Some(why) = session.program()?.why_no_source().filter(|_| code.lines().is_empty()) {
        code.notes.push(format!("no lines: {why}"));
    }
    code.local_size = local_size(session, in_driver.registers)?;
    code.place_on(&Architecture::Nvidia(capability), &session.slice().launch);
    if code.resources.registers.is_none() {
        code.occupancy = Err("the build log does not tell the registers");
    }
    Ok(code)
}
