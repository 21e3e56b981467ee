//! Gets the machine code of Intel's runtime for CPUs, whose binary holds an object file.
//!
//! Asked for line information, the runtime adds code for its debugger. So the figures come from the
//! unchanged build, and only the lines from a second one.

use super::{objdump, processors};
use crate::code::{self, MachineCode, Vectorisation};
use crate::elf;
use crate::instruction::Instruction;
use crate::sources::Sources;
use anyhow::{Context, Result};
use replay::program::recipe::{Recipe, Source};
use replay::scratch::Scratch;
use replay::session::{KernelId, LaunchSession};

fn disassemble(
    session: &mut LaunchSession,
    kernel: KernelId,
    sources: &Sources,
) -> Result<Vec<Instruction>> {
    let (binary, scratch) = (session.binary(kernel)?, Scratch::new()?);
    let object =
        elf::section(&binary, ".ocl.obj").context("the driver's binary has no object file")?;
    let file = scratch.path().join("kernel.o");
    std::fs::write(&file, object)?;
    objdump::disassemble(&file, &[session.slice().launch.name.to_string()], sources)
}

fn with_lines(
    session: &mut LaunchSession,
    mut recipe: Recipe,
    sources: &Sources,
) -> Result<Vec<Instruction>> {
    if let Some(why) = session.program()?.why_no_source() {
        anyhow::bail!(why);
    }
    for unit in recipe.units.iter_mut().filter(|it| matches!(it.source, Source::Text(_))) {
        unit.options.push(b"-gline-tables-only".into());
    }
    let kernel = session.build(&recipe)?;
    let instructions = disassemble(session, kernel, sources);
    session.release(kernel)?;
    instructions
}

/// Whether the build log says that a kernel was vectorised, and how wide.
fn verdict(log: &str, kernel: &str) -> (Option<bool>, Option<u64>) {
    let subjects = [format!("Kernel \"{kernel}\" was "), format!("Kernel <{kernel}> was ")];
    let mut lines =
        log.lines().filter_map(|line| subjects.iter().find_map(|it| line.strip_prefix(it)));
    let Some(verdict) = lines.next() else { return (None, None) };
    let width = verdict.split(['(', ')']).nth(1).and_then(|it| it.parse().ok());
    (Some(verdict.starts_with("successfully")), width)
}

pub fn machine_code(session: &mut LaunchSession) -> Result<MachineCode> {
    let (sources, recipe) = Sources::of(session)?;
    let original = session.original()?;
    let log = session.build_log(original)?;
    let instructions = disassemble(session, original, &sources);
    let annotated = instructions.is_ok().then(|| with_lines(session, recipe, &sources));

    let mut code = MachineCode::new(&session.device().name.device, "Intel's runtime", sources);
    let (vectorised, width) = verdict(&log, &session.slice().launch.name);
    code.vectorisation = Some(Vectorisation { width, ..Vectorisation::default() });
    (code.vectorised, code.build_log) = (vectorised, log);
    match instructions {
        Ok(instructions) => {
            code.vector_bits = processors::packing(&instructions).widest_bits;
            code.add(processors::LANGUAGE, instructions);
        }
        Err(why) => code.notes.push(format!("no instructions: {why:#}")),
    }
    match annotated.transpose() {
        Ok(None) => {}
        Ok(Some(instructions)) => code.add(
            &format!("{}, built with lines and so with code for a debugger", processors::LANGUAGE),
            instructions,
        ),
        Err(why) => code.notes.push(format!("no lines: {why:#}")),
    }
    code.local_size = code::stated_local_size(session)?;
    Ok(code)
}
