//! Machine code for AMD's and Intel's GPUs, from compilers that need no such GPU.

mod amd;
mod gcn;
mod intel;
mod options;
mod xe;

use crate::code::{self, MachineCode};
use crate::elf;
use crate::sources::Sources;
use anyhow::{Context, Result, anyhow, bail};
use collector::api::constants::*;
use kernel::hardware::{Architecture, Gfx, Resources};
use replay::program::recipe::{Source, Unit};
use replay::scratch::Scratch;
use replay::session::LaunchSession;
use std::path::{Path, PathBuf};

/// A GPU to compile for.
pub struct Gpu {
    /// As the user knows it.
    name: String,
    /// As the compiler knows it.
    compiler_name: String,
    architecture: Architecture,
}

impl Gpu {
    pub fn named(name: &str) -> Result<Self> {
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b":+-".contains(&it));
        if is_plain && Gfx::parse(name).is_some() {
            let architecture = Architecture::of(Some(name), |question| {
                (question == CL_DEVICE_VENDOR_ID).then_some(amd::VENDOR_ID)
            });
            return Ok(Self { name: name.into(), compiler_name: name.into(), architecture });
        }
        intel::named(name).with_context(|| format!("cltrace knows no compiler for {name}"))
    }
}

/// One compilation of the launch's kernel.
struct Job<'a> {
    gpu: &'a Gpu,
    kernel: &'a str,
    unit: &'a Unit,
    /// The file with the unit's source or IL, in `scratch`.
    input: PathBuf,
    scratch: &'a Path,
    options: Vec<String>,
}

/// The kernel's code from the vendor's compiler, without its occupancy.
fn run_compiler(session: &mut LaunchSession, gpu: &Gpu) -> Result<MachineCode> {
    let ((sources, recipe), scratch) = (Sources::of(session)?, Scratch::new()?);
    let (unit, is_amd) = (&recipe.units[0], matches!(gpu.architecture, Architecture::Amd(_)));
    let (file, bytes) = match &unit.source {
        Source::Text(text) => ("input.cl", text),
        Source::Il(il) if !is_amd => ("input.spv", il),
        _ => {
            let why = session.program()?.why_no_source().unwrap_or_default();
            bail!("compiling for {} needs the source, and {why}", gpu.name)
        }
    };
    let input = scratch.path().join(file);
    std::fs::write(&input, bytes)?;
    let (options, dropped) = options::select(unit, !is_amd);
    let kernel = &session.slice().launch.name;
    let job = Job { gpu, kernel, unit, input, scratch: scratch.path(), options };
    let compile = if is_amd { amd::compile } else { intel::compile };
    // The scratch directory means nothing to the user.
    let prefix = format!("{}/", unit.directory.display());
    let mut code =
        compile(&job, sources).map_err(|it| anyhow!(format!("{it:#}").replace(&prefix, "")))?;
    if !dropped.is_empty() {
        code.notes.push(format!("it was compiled without the options {}", dropped.join(" ")));
    }
    if recipe.units.len() > 1 {
        code.notes.push("of its linked program, only the part with the kernel was compiled".into());
    }
    Ok(code)
}

fn with_occupancy(
    session: &mut LaunchSession,
    mut code: MachineCode,
    gpu: &Architecture,
) -> Result<MachineCode> {
    code.local_size = code::stated_local_size(session)?;
    code.place_on(gpu, &session.slice().launch);
    Ok(code)
}

/// For a GPU that the session's device need not be.
pub fn compile(session: &mut LaunchSession, gpu: &Gpu) -> Result<MachineCode> {
    let code = run_compiler(session, gpu)?;
    with_occupancy(session, code, &gpu.architecture)
}

fn own_gpu(
    session: &mut LaunchSession,
    architecture: Architecture,
    in_binary: Option<Resources>,
) -> Result<Gpu> {
    let name = session.device().name.device.clone();
    let compiler_name = match architecture {
        Architecture::Amd(gpu) => (gpu.gfx(&in_binary.unwrap_or_default()))
            .map(|Gfx(major, minor, step)| format!("gfx{major}{minor:x}{step:x}")),
        _ => intel::compiler_name(session.device_number(CL_DEVICE_ID_INTEL)?, &architecture),
    };
    let compiler_name =
        compiler_name.context("the driver does not tell the GPU's instruction set")?;
    Ok(Gpu { name, compiler_name, architecture })
}

/// For the session's own device. The figures are those of the driver's binary, since its compiler may be
/// another release than the one that gives the instructions.
pub fn for_device(session: &mut LaunchSession, architecture: Architecture) -> Result<MachineCode> {
    let kernel = session.original()?;
    let binary = session.binary(kernel).unwrap_or_default();
    let in_binary = elf::resources(&binary, &session.slice().launch.name);
    let compiled =
        own_gpu(session, architecture, in_binary).and_then(|it| run_compiler(session, &it));
    let code = match (compiled, in_binary) {
        (compiled, None) => {
            let mut code = compiled?;
            code.notes.push("the driver's binary cannot be read, and may differ from this".into());
            code
        }
        (Ok(mut code), Some(resources)) => {
            if let Some(own) =
                code.resources.registers.filter(|&it| Some(it) != resources.registers)
            {
                code.notes.push(format!(
                    "the figures are the driver's; the instructions are those of {}, which uses {own} registers",
                    code.compiler
                ));
            }
            MachineCode { resources, ..code }
        }
        (Err(why), Some(resources)) => {
            let code =
                MachineCode::new(&session.device().name.device, "the driver", Sources::default());
            MachineCode { resources, notes: vec![format!("no instructions: {why:#}")], ..code }
        }
    };
    with_occupancy(session, code, &architecture)
}
