//! Describes the process for the trace, without giving away its secrets.

use super::mappings;
use super::startup::Startup;
use collector::format::metadata::{Bytes, Metadata, Omission, Process, bytes};
use collector::options::{self, Settings};
use collector::{cluster, secrets};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

/// The variables that choose or tune a loader, a driver or an OpenCL library.
const OPENCL_VARIABLES: &str = "OCL_*,OPENCL_*,CLTRACE_*,LD_PRELOAD,LD_LIBRARY_PATH,POCL_*,\
    OCLGRIND_*,RUSTICL_*,CLVK_*,CL_CONFIG_*,AMD_OCL_*,GPU_DEVICE_ORDINAL,GPU_MAX_*,\
    GPU_SINGLE_ALLOC_PERCENT,ROCR_VISIBLE_DEVICES,HSA_OVERRIDE_GFX_VERSION,CUDA_VISIBLE_DEVICES,\
    CUDA_DEVICE_ORDER,CUDA_CACHE_*,NEO_CACHE_*,ZE_AFFINITY_MASK,PYOPENCL_*,OPENCV_OPENCL_*";

/// The most that the wall clock is off by, in nanoseconds, if a time service keeps it.
fn wall_clock_error() -> Option<u64> {
    // SAFETY: zeroes are a valid `timex`, and ask to change nothing.
    let (state, clock) = unsafe {
        let mut clock: libc::timex = std::mem::zeroed();
        (libc::adjtimex(&mut clock), clock)
    };
    (state >= 0 && state != libc::TIME_ERROR)
        .then(|| (clock.maxerror.max(0) as u64).saturating_mul(1000))
}

/// The further metadata records that describe the process.
pub fn metadata(settings: &Settings) -> Vec<Metadata> {
    let rank = cluster::rank();
    let functions = settings
        .get(&options::FUNCTIONS)
        .map(|list| Omission::Functions(list.to_string_lossy().into()));
    // Sandboxes may kill for the system call, and only a job's ranks need the answer.
    let clock = rank.map(|_| Metadata::WallClockError(wall_clock_error()));
    [rank.map(Metadata::Rank), clock, functions.map(Metadata::Omission)]
        .into_iter()
        .flatten()
        .collect()
}

/// Under `ld.so ./app` the kernel knows only the dynamic linker, which has no interpreter. The linker
/// then puts the application's entry point into the auxiliary vector.
fn executable() -> Bytes {
    // SAFETY: the calls only read the auxiliary vector.
    let [interpreter, entry] =
        [libc::AT_BASE, libc::AT_ENTRY].map(|it| unsafe { libc::getauxval(it) });
    let mapped = (interpreter == 0).then(|| mappings::file_at(entry)).flatten();
    mapped.map_or_else(|| bytes(std::env::current_exe().unwrap_or_default()), Bytes::from)
}

pub fn describe(startup: &Startup, settings: &Settings) -> Process {
    let chosen = settings.get(&options::RECORD_ENV).unwrap_or_default().as_bytes();
    let recorded = |(name, value): (OsString, OsString)| {
        if matches(chosen, name.as_bytes()) {
            return Some((bytes(name), bytes(value)));
        }
        let is_opencls = matches(OPENCL_VARIABLES.as_bytes(), name.as_bytes());
        (is_opencls && !secrets::is_secret(name.as_bytes()))
            .then(|| (bytes(name), secrets::mask_urls(value.as_bytes()).into()))
    };
    let kernel = |name| std::fs::read(format!("/proc/sys/kernel/{name}")).unwrap_or_default();
    Process {
        parent: std::os::unix::process::parent_id(),
        host: cluster::host().into(),
        boot: String::from_utf8_lossy(kernel("random/boot_id").trim_ascii()).into(),
        exe: executable(),
        argv: startup.argv.iter().map(bytes).collect(),
        cwd: bytes(&startup.cwd),
        env: std::env::vars_os().filter_map(recorded).collect(),
        tracer: env!("CARGO_PKG_VERSION").into(),
    }
}

fn matches(patterns: &[u8], name: &[u8]) -> bool {
    patterns.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).any(|pattern| {
        pattern.strip_suffix(b"*").map_or(name == pattern, |start| name.starts_with(start))
    })
}
