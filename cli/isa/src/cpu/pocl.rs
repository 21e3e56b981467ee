//! Gets PoCL's machine code. PoCL compiles a kernel at its first launch, for that local size, into a
//! library in its cache. So the kernel runs once with a cache of its own, and with LLVM's remarks on.

use super::{objdump, processors, remarks};
use crate::code::{self, MachineCode};
use crate::sources::Sources;
use anyhow::{Context, Result};
use collector::api::constants::*;
use replay::program::recipe::Source;
use replay::scratch::Scratch;
use replay::session::{LaunchSession, Run};
use std::path::{Path, PathBuf};

/// Shares of the arithmetic instructions. Between them a kernel is partly vectorised.
const FEW_PACKED: f64 = 0.1;
const MOSTLY_PACKED: f64 = 0.5;

/// The libraries under a directory.
fn libraries(directory: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.path());
    let each = paths.flat_map(|path| match path.extension().is_some_and(|it| it == "so") {
        true => vec![path],
        false => libraries(&path),
    });
    each.collect()
}

pub fn machine_code(session: &mut LaunchSession) -> Result<MachineCode> {
    let ((sources, mut recipe), scratch) = (Sources::of(session)?, Scratch::new()?);
    let has_source = matches!(recipe.units[0].source, Source::Text(_));
    for unit in recipe.units.iter_mut().filter(|it| matches!(it.source, Source::Text(_))) {
        unit.options.push(b"-g".into());
    }
    let (cache, printed) = (scratch.path().join("cache"), scratch.path().join("printed"));
    let variables = [
        ("POCL_CACHE_DIR", cache.as_os_str()),
        ("POCL_KERNEL_CACHE", "1".as_ref()),
        ("POCL_VECTORIZER_REMARKS", "1".as_ref()),
    ];
    let mut own = session.sibling()?.with_environment(&variables, Some(&printed));
    let kernel = own.build(&recipe)?;
    own.run(kernel, &Run::default())?;
    own.runner()?.silence()?;
    let build_log = own.build_log(kernel)?;
    let printed = String::from_utf8_lossy(&std::fs::read(printed)?).into_owned();

    // A binary brings libraries of its own, for other kernels and for any local size (`0-0-0`).
    let name = session.slice().launch.name.clone();
    let mut libraries = libraries(&cache);
    let is_of_kernel = |it: &PathBuf| it.file_stem().is_some_and(|stem| *stem == *name);
    libraries.sort_by_key(|it| (is_of_kernel(it), it.metadata().and_then(|it| it.modified()).ok()));
    // The work-group function is the kernel inlined once more, and has lost its lines.
    let functions = [format!("_pocl_kernel_{name}"), format!("_pocl_kernel_{name}_workgroup")];
    let instructions = (libraries.last().context("PoCL left no library in its cache"))
        .and_then(|library| objdump::disassemble(library, &functions, &sources));

    let vectorisation = remarks::read(&printed, &sources);
    let compiler = format!("PoCL {}", session.device_text(CL_DRIVER_VERSION)?);
    let mut code = MachineCode::new(&session.device().name.device, &compiler, sources);
    code.vectorised = vectorisation.width.map(|_| true);
    match instructions {
        Ok(instructions) => {
            let packing = processors::packing(&instructions);
            // Within one work-item, a loop or the source's own vectors may still give packed code.
            code.vectorised = code.vectorised.or(match packing.share {
                ..FEW_PACKED if vectorisation.loops.is_empty() => Some(false),
                MOSTLY_PACKED.. => Some(true),
                _ => None,
            });
            code.vector_bits = packing.widest_bits;
            code.add(processors::LANGUAGE, instructions);
        }
        Err(why) => code.notes.push(format!("no instructions: {why:#}")),
    }
    if let Some(why) = session.program()?.why_no_source().filter(|_| !has_source) {
        code.notes.push(format!("no lines: {why}"));
    }
    (code.vectorisation, code.build_log) = (Some(vectorisation), build_log);
    code.local_size = code::stated_local_size(session)?;
    Ok(code)
}
