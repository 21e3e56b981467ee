//! Records build logs, and on request has NVIDIA's compiler put its figures into them.

use super::{Devices, ask};
use crate::arguments::{Args, memory};
use crate::driver::{self, Driver, Subject, cl};
use collector::api::Type;
use collector::api::constants::*;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The macro tells the tracer's option from one that the application gave.
const VERBOSE: &[u8] = b" -cl-nv-verbose -DCLTRACE_NV_VERBOSE";

/// The errors after which there is a log: of a build, its options, a compilation and its options.
const ERRORS_WITH_A_LOG: [i32; 4] = [-11, -43, -15, -66];

/// What the tracer keeps about a program's handle, from its first kernel on.
#[derive(Default)]
pub struct Program {
    /// The metadata of its latest build has been recorded.
    pub is_described: AtomicBool,
    pub rebuilds: AtomicUsize,
}

/// Each device of a program, with the way to ask about its build there, and that build's status.
pub fn builds(driver: &Driver, program: usize) -> impl Iterator<Item = (usize, Subject, i32)> {
    let devices = driver.bytes(Subject::Object(cl!(clGetProgramInfo), program), CL_PROGRAM_DEVICES);
    let devices: Vec<usize> = driver::handles(&devices.unwrap_or_default()).collect();
    devices.into_iter().filter_map(move |device| {
        let build = Subject::Pair(cl!(clGetProgramBuildInfo), program, device);
        Some((
            device,
            build,
            i32::from_ne_bytes(driver.fixed(build, CL_PROGRAM_BUILD_STATUS).ok()?),
        ))
    })
}

/// The next kernel of the program comes from another binary than the last.
pub fn forget_binary(devices: &Devices, program: usize) {
    if let Some(program) = devices.programs.get(program) {
        program.is_described.store(false, Relaxed);
        program.rebuilds.fetch_add(1, Relaxed);
    }
}

/// AMD's and Intel's drivers run a build's callback before the call returns, and the callback may
/// release the program. So the tracer holds a reference until it has read the log.
pub fn retain(driver: &Driver, program: usize) -> bool {
    // SAFETY: the function takes only the program.
    program != 0 && unsafe { driver.invoke(cl!(clRetainProgram), [program]) } == CL_SUCCESS
}

pub fn release(driver: &Driver, program: usize) {
    // SAFETY: the function takes only the program.
    unsafe { driver.invoke(cl!(clReleaseProgram), [program]) };
}

/// A build, a compilation or a link has returned `status`.
pub fn built(driver: &Driver, program: usize, status: i32) {
    if program != 0 && (status == CL_SUCCESS || ERRORS_WITH_A_LOG.contains(&status)) {
        for (_, build, state) in builds(driver, program) {
            if state != CL_BUILD_IN_PROGRESS && (state != CL_BUILD_NONE || status != CL_SUCCESS) {
                ask::record(driver, build, CL_PROGRAM_BUILD_LOG);
            }
        }
    }
}

/// The options to build with instead, if all of the program's devices take NVIDIA's.
pub fn verbose_options(driver: &Driver, program: usize, options: usize) -> Option<Vec<u8>> {
    let given = if options == 0 { Vec::new() } else { memory::text(options)? };
    let takes_it = |(device, ..): (usize, Subject, i32)| {
        ask::has_extension(driver, device, "cl_nv_compiler_options")
    };
    let all = builds(driver, program).map(takes_it).reduce(|all, one| all && one)?;
    all.then(|| [&given, VERBOSE, b"\0"].concat())
}

/// For `clGetProgramBuildInfo`, before the driver: the options that the application gave.
pub fn answer_options(driver: &Driver, args: Args) -> Option<usize> {
    let build = Subject::Pair(
        cl!(clGetProgramBuildInfo),
        args.get(Type::Program)?,
        args.get(Type::Device)?,
    );
    let question = args.question().filter(|&question| question == CL_PROGRAM_BUILD_OPTIONS)?;
    let options = driver.bytes(build, question)?;
    let given = options.strip_suffix(b"\0")?.strip_suffix(&VERBOSE[1..])?;
    driver::answer(args, &[given.strip_suffix(b" ").unwrap_or(given), b"\0"].concat())
}
