//! Compiles for Intel's GPUs with `ocloc`, and has its back end write the assembly.

use super::{Gpu, Job, xe};
use crate::code::MachineCode;
use crate::sources::Sources;
use crate::{elf, tool};
use anyhow::{Context, Result, anyhow};
use kernel::hardware::{Architecture, Intel};
use replay::program::recipe::Source;
use std::path::Path;

/// An architecture, with the GPU that stands for it.
struct Family {
    /// The first is its own, and the last that of the GPU for `ocloc`.
    names: &'static [&'static str],
    ip_version: (u64, u64),
    /// A core's EUs, an EU's threads, and the KiB of local memory that a work-group may have.
    core: [u64; 3],
}

const FAMILIES: [Family; 8] = [
    Family { names: &["gen9", "skl"], ip_version: (9, 0), core: [8, 7, 64] },
    Family { names: &["gen11", "icllp"], ip_version: (11, 0), core: [8, 7, 64] },
    Family { names: &["xe-lp", "xe", "gen12", "tgllp"], ip_version: (12, 0), core: [16, 7, 64] },
    Family { names: &["xe-hpg", "dg2", "acm-g10"], ip_version: (12, 55), core: [16, 8, 64] },
    Family { names: &["xe-hpc", "pvc"], ip_version: (12, 60), core: [8, 8, 128] },
    Family { names: &["xe-lpg", "mtl-h"], ip_version: (12, 71), core: [16, 8, 64] },
    Family { names: &["xe2", "xe2-hpg", "bmg", "bmg-g21"], ip_version: (20, 1), core: [8, 8, 128] },
    Family { names: &["xe3", "ptl", "ptl-h"], ip_version: (30, 0), core: [8, 10, 128] },
];

pub fn named(name: &str) -> Option<Gpu> {
    let family = FAMILIES.iter().find(|it| it.names.contains(&&*name.replace('_', "-")))?;
    let [eus, threads, kibibytes] = family.core;
    let architecture = Architecture::Intel(Intel {
        ip_version: Some(family.ip_version),
        eus_per_core: Some(eus),
        threads_per_eu: Some(threads),
        local_memory: Some(kibibytes << 10),
    });
    Some(Gpu { name: name.into(), compiler_name: (*family.names.last()?).into(), architecture })
}

/// What `ocloc` calls a device: its PCI id, or else the GPU of the same IP version.
pub fn compiler_name(id: Option<u64>, architecture: &Architecture) -> Option<String> {
    let Architecture::Intel(gpu) = architecture else { return None };
    let family = FAMILIES.iter().find(|it| Some(it.ip_version) == gpu.ip_version);
    id.map(|id| format!("{id:#x}")).or_else(|| Some((*family?.names.last()?).into()))
}

/// The assembly that went into the binary. The compiler tries several SIMD widths, and tries again if a
/// kernel spills, and writes each attempt.
fn chosen_assembly(dump: &Path, kernel: &str, width: u64) -> Option<String> {
    let paths = std::fs::read_dir(dump).ok()?.flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths
        .filter(|it| it.extension().is_some_and(|it| it == "asm"))
        .filter(|it| tool::name(it).contains(&format!("_simd{width}_")))
        .collect();
    paths.sort();
    let texts = paths.iter().filter_map(|it| std::fs::read(it).ok());
    let texts = texts.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    texts
        .filter(|text| xe::kernel_name(text) == Some(kernel))
        .min_by_key(|text| xe::spill_bytes(text))
}

pub fn compile(job: &Job, sources: Sources) -> Result<MachineCode> {
    let Gpu { name, compiler_name, .. } = job.gpu;
    let ocloc = tool::find("ocloc").context(
        "code for Intel's GPUs needs ocloc; on Debian, install intel-opencl-icd or intel-ocloc",
    )?;
    let (dump, output) = (job.scratch.join("dump"), job.scratch.join("output"));
    let quoted = job.options.iter().map(|option| match option.split_at_checked(2) {
        Some((flag, value)) if option.contains(' ') && flag.starts_with('-') => {
            format!("{flag} \"{value}\"")
        }
        _ if option.contains(' ') => format!("\"{option}\""),
        _ => option.clone(),
    });
    let options = quoted.chain(["-gline-tables-only".into()]).collect::<Vec<_>>().join(" ");
    let mut command = tool::command(&ocloc);
    command.args(["compile", "--format", "zebin", "-device", compiler_name, "-options", &options]);
    command.args(["-output", "kernel", "-output_no_suffix", "-out_dir"]).arg(&output);
    command.args(matches!(job.unit.source, Source::Il(_)).then_some("-spirv_input"));
    command.arg("-file").arg(&job.input).current_dir(&job.unit.directory);
    command.env("IGC_ShaderDumpEnable", "1").env("IGC_DumpToCustomDir", &dump);
    let printed = tool::run(&mut command).map_err(|error| {
        let is_unknown = ["Cannot get HW Info", "Could not determine", "Unknown device"];
        match is_unknown.iter().any(|words| error.to_string().contains(words)) {
            true => anyhow!(
                "the installed ocloc does not know {name} ({compiler_name}); a later release may"
            ),
            false => error,
        }
    })?;

    // Later releases add the extension.
    let binary =
        std::fs::read(output.join("kernel.bin")).or_else(|_| std::fs::read(output.join("kernel")));
    let mut resources = elf::resources(&binary.context("ocloc wrote no binary")?, job.kernel)
        .with_context(|| {
            format!("compiled for {name}, the program has no kernel `{}`", job.kernel)
        })?;
    let assembly = chosen_assembly(&dump, job.kernel, resources.sub_group_size.unwrap_or(0));
    let instructions = assembly.as_ref().map(|text| xe::parse(text, &sources));
    // An older binary tells only the scratch space, which holds private arrays too and is rounded up.
    resources.spills = assembly.as_deref().map(xe::spill_bytes).or(resources.spills);
    let mut code = MachineCode::new(name, "ocloc", sources);
    (code.resources, code.build_log) = (resources, printed.stdout);
    match instructions {
        Some(instructions) => code.add("Xe assembly", instructions),
        None => code.notes.push("no instructions: this ocloc ignores IGC_ShaderDumpEnable".into()),
    }
    Ok(code)
}
