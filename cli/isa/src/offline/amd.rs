//! Compiles for AMD's GPUs with clang and ROCm's device libraries, which is what AMD's driver does.

use super::{Job, gcn};
use crate::code::MachineCode;
use crate::sources::Sources;
use crate::{elf, tool};
use anyhow::{Context, Result, ensure};
use kernel::hardware::Gfx;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const VENDOR_ID: u64 = 0x1002;

/// What AMD's driver adds to each build.
const DRIVER_OPTIONS: [&str; 3] = ["-O3", "-D__OPENCL_VERSION__=200", "-D__IMAGE_SUPPORT__=1"];

fn rocm_roots() -> Vec<PathBuf> {
    tool::sdk_roots(&["ROCM_PATH"], "/opt/rocm")
}

/// ROCm's own clang, or else the newest `clang-N`, or else `clang`.
fn find_clang() -> Option<PathBuf> {
    let of_rocm = tool::find_in("clang", rocm_roots().iter().map(|it| it.join("llvm/bin")));
    let newest = || {
        let entries = tool::path_directories().into_iter().flat_map(std::fs::read_dir).flatten();
        let releases = entries.flatten().filter_map(|entry| {
            entry.file_name().to_str()?.strip_prefix("clang-")?.parse::<u32>().ok()
        });
        tool::find(&format!("clang-{}", releases.max()?))
    };
    of_rocm.or_else(newest).or_else(|| tool::find("clang"))
}

/// The directory with the bitcode of OpenCL's built-in functions.
fn find_libraries(clang: &Path) -> Option<PathBuf> {
    let resources = tool::run(tool::command(clang).arg("-print-resource-dir")).ok();
    let resources = resources.map(|it| PathBuf::from(it.stdout.trim()));
    let resources = resources.into_iter().flat_map(|it| [it.join("lib"), it]);
    let system =
        [&format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH), "/usr/lib64", "/usr/lib"];
    let system = system.map(PathBuf::from);
    // Debian's package puts them beside the one release of clang that built them.
    let of_llvm =
        (15..40).rev().map(|it| PathBuf::from(format!("/usr/lib/llvm-{it}/lib/clang/{it}")));
    let roots = rocm_roots().into_iter().chain(resources).chain(system).chain(of_llvm);
    roots.map(|it| it.join("amdgcn/bitcode")).find(|it| it.join("opencl.bc").exists())
}

fn command(clang: &Path, job: &Job) -> Command {
    let mut command = tool::command(clang);
    command.args(["-target", "amdgcn-amd-amdhsa", &format!("-mcpu={}", job.gpu.compiler_name)]);
    command.current_dir(&job.unit.directory);
    command
}

/// The libraries are the same for all GPUs, apart from a file that defines the GPU's number. For a GPU
/// that is newer than they are, this makes a directory with that file. None if they have it.
fn extend_libraries(clang: &Path, job: &Job, libraries: &Path) -> Result<Option<PathBuf>> {
    let name = job.gpu.compiler_name.split(':').next().unwrap_or_default();
    let file = format!("oclc_isa_version_{}.bc", name.trim_start_matches("gfx"));
    let Some(Gfx(major, minor, step)) =
        Gfx::parse(name).filter(|_| !libraries.join(&file).exists())
    else {
        return Ok(None);
    };
    let (extended, text) = (job.scratch.join("bitcode"), job.scratch.join("version.ll"));
    std::fs::create_dir(&extended)?;
    for entry in std::fs::read_dir(libraries)?.flatten() {
        std::os::unix::fs::symlink(entry.path(), extended.join(entry.file_name()))?;
    }
    let number = 1000 * u32::from(major) + 100 * u32::from(minor) + u32::from(step);
    let definition = format!(
        "@__oclc_ISA_version = linkonce_odr protected addrspace(4) constant i32 {number}\n"
    );
    std::fs::write(&text, definition)?;
    let flags = ["-nogpulib", "-w", "-c", "-emit-llvm", "-o"];
    tool::run(command(clang, job).args(flags).arg(extended.join(file)).arg(text))?;
    Ok(Some(extended))
}

pub fn compile(job: &Job, sources: Sources) -> Result<MachineCode> {
    let target = &job.gpu.compiler_name;
    let clang = find_clang().context(
        "code for AMD's GPUs needs clang and ROCm's device libraries; on Debian, install clang and rocm-device-libs",
    )?;
    let compiler = tool::name(&clang);
    let probe = ["-nogpulib", "-fsyntax-only", "-x", "cl", "/dev/null"];
    ensure!(
        tool::run(command(&clang, job).args(probe)).is_ok(),
        "the installed {compiler} does not know {target}; a later release may"
    );
    let libraries = find_libraries(&clang).context(
        "code for AMD's GPUs needs ROCm's device libraries; install rocm-device-libs, or set ROCM_PATH",
    )?;
    let extended = extend_libraries(&clang, job, &libraries)?;
    let [assembly, object] = ["kernel.s", "kernel.o"].map(|it| job.scratch.join(it));
    let mut compile = command(&clang, job);
    let libraries = extended.as_ref().unwrap_or(&libraries).display();
    compile.arg(format!("--rocm-device-lib-path={libraries}")).args(DRIVER_OPTIONS);
    compile.args(&job.options).args(["-gline-tables-only", "-fno-color-diagnostics", "-S", "-o"]);
    let log = tool::run(compile.arg(&assembly).arg(&job.input))?.stderr;
    // The metadata is decoded from an object, as it is from a driver's binary.
    let modes = job.options.iter().filter(|it| it.starts_with("-m"));
    tool::run(command(&clang, job).args(modes).args(["-c", "-o"]).arg(&object).arg(&assembly))?;

    let text = String::from_utf8_lossy(&std::fs::read(assembly)?).into_owned();
    let (instructions, resources) = (gcn::parse(&text, job.kernel, &sources))
        .zip(elf::resources(&std::fs::read(object)?, job.kernel))
        .with_context(|| {
            format!("compiled for {target}, the program has no kernel `{}`", job.kernel)
        })?;
    let mut code = MachineCode::new(&job.gpu.name, &compiler, sources);
    (code.resources, code.build_log) = (resources, log);
    code.add("AMDGPU assembly", instructions);
    code.notes.extend(extended.map(|_| {
        format!("the installed device libraries are older than {target}, so built-in functions may differ from the driver's")
    }));
    Ok(code)
}
