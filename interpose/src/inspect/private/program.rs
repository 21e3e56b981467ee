//! Builds a program of the tracer's own.

use super::owned::Owned;
use crate::driver::Driver;
use collector::api::constants::*;
use collector::api::handles::{cl_context, cl_device_id, cl_kernel, cl_program};
use collector::api::{Query, Status};
use std::ffi::CString;
use std::ptr::{null, null_mut};

/// Builds a source for one device. An error is the build log, or else the name of the status.
pub fn build(
    driver: &Driver,
    (context, device): (cl_context, cl_device_id),
    source: &[u8],
    options: &[u8],
) -> Result<Owned<cl_program>, String> {
    let terminated = [source, b"\0"].concat();
    let options = CString::new(options).map_err(|error| error.to_string())?;
    // SAFETY: the text has this length, and ends with NUL in case that is zero. The program is new.
    let program = unsafe {
        let created =
            driver.clCreateProgramWithSource(context, 1, &terminated.as_ptr(), &source.len());
        Owned::new(driver, created.map_err(|status| status.to_string())?)
    };
    let (handle, options) = (program.handle(), options.as_ptr());
    // SAFETY: the list has one device, the options are a C string, and there is no callback.
    let built = unsafe { driver.clBuildProgram(handle, 1, &device, options, null(), null_mut()) };
    built.map(|()| program).map_err(|status| {
        let log = driver.info_text(Query::Build(handle, device), CL_PROGRAM_BUILD_LOG);
        if log.trim().is_empty() { status.to_string() } else { log }
    })
}

/// The kernel keeps its program alive.
pub fn create_kernel(
    driver: &Driver,
    program: cl_program,
    name: &str,
) -> Result<Owned<cl_kernel>, Status> {
    let name = CString::new(name).map_err(|_| CL_INVALID_KERNEL_NAME)?;
    // SAFETY: the name is a C string, and the kernel is new.
    unsafe { driver.clCreateKernel(program, name.as_ptr()).map(|it| Owned::new(driver, it)) }
}
