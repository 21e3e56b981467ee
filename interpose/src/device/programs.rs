//! Records build logs, and on request has NVIDIA's compiler report registers and spills there.

use super::{Devices, ask};
use crate::arguments::Args;
use crate::driver::Driver;
use crate::memory;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{Query, Status};
use std::sync::atomic::Ordering::Relaxed;

/// The macro tells the tracer's option from one that the application gave.
const VERBOSE: &[u8] = b" -cl-nv-verbose -DCLTRACE_NV_VERBOSE";

/// Each device of a program, with the query about its build there, and that build's status.
pub fn builds(
    driver: &Driver,
    program: cl_program,
) -> impl Iterator<Item = (cl_device_id, Query, i32)> {
    driver.program_devices(program).into_iter().filter_map(move |device| {
        let build = Query::Build(program, device);
        Some((device, build, driver.info(build, CL_PROGRAM_BUILD_STATUS).ok()?))
    })
}

/// The next kernel of the program comes from another binary than the last.
pub fn forget_binary(devices: &Devices, program: cl_program) {
    if let Some(program) = devices.programs.get(program.raw()) {
        program.is_described.store(false, Relaxed);
        program.rebuilds.fetch_add(1, Relaxed);
    }
}

/// Records the logs of a build, a compilation or a link that has returned `status`.
pub fn record_logs(driver: &Driver, program: cl_program, status: Status) {
    let has_log = matches!(
        status,
        CL_SUCCESS
            | CL_BUILD_PROGRAM_FAILURE
            | CL_INVALID_BUILD_OPTIONS
            | CL_COMPILE_PROGRAM_FAILURE
            | CL_INVALID_COMPILER_OPTIONS
    );
    if program.raw() != 0 && has_log {
        for (_, build, state) in builds(driver, program) {
            if state != CL_BUILD_IN_PROGRESS && (state != CL_BUILD_NONE || status != CL_SUCCESS) {
                ask::record(driver, build, CL_PROGRAM_BUILD_LOG);
            }
        }
    }
}

/// The options to build with instead, if all of the program's devices take NVIDIA's.
pub fn verbose_options(driver: &Driver, program: cl_program, options: usize) -> Option<Vec<u8>> {
    let given = if options == 0 { Vec::new() } else { memory::text(options)? };
    let takes_it = |(device, ..): (cl_device_id, Query, i32)| {
        ask::has_extension(driver, device, "cl_nv_compiler_options")
    };
    let all = builds(driver, program).map(takes_it).reduce(|all, one| all && one)?;
    all.then(|| [&given, VERBOSE, b"\0"].concat())
}

/// For `clGetProgramBuildInfo`, before the driver: the options that the application gave.
pub fn answer_options(driver: &Driver, args: Args) -> Option<usize> {
    let build = Query::Build(args.handle()?, args.handle()?);
    let question = args.question().filter(|&question| question == CL_PROGRAM_BUILD_OPTIONS)?;
    let options = driver.info_bytes(build, question).ok()?;
    let given = options.strip_suffix(b"\0")?.strip_suffix(&VERBOSE[1..])?;
    args.answer(&[given.strip_suffix(b" ").unwrap_or(given), b"\0"].concat())
}
