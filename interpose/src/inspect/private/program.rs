//! Builds a program of the tracer's own.

use super::owned::Owned;
use crate::driver::Driver;
use collector::api::constants::*;
use collector::api::handles::{cl_context, cl_device_id, cl_kernel, cl_program};
use collector::api::{Query, Status};
use collector::format::metadata::Bytes;
use std::ffi::CString;
use std::ptr::{null, null_mut};

/// The most characters of a build log that a message quotes.
const MAX_QUOTED: usize = 200;

/// What is compiled at once.
pub struct Part {
    pub source: Vec<u8>,
    pub options: Vec<u8>,
    /// The headers that are given as programs, each with its name first.
    pub headers: Vec<[Bytes; 2]>,
}

pub fn first_error(log: &str) -> String {
    let line = log.lines().find(|it| it.to_lowercase().contains("error"));
    line.unwrap_or(log).trim().chars().take(MAX_QUOTED).collect()
}

fn c_string(text: &[u8]) -> Result<CString, String> {
    CString::new(text).map_err(|error| error.to_string())
}

fn create(
    driver: &Driver,
    context: cl_context,
    source: &[u8],
) -> Result<Owned<cl_program>, String> {
    let terminated = [source, b"\0"].concat();
    // SAFETY: the text has this length, and ends with NUL in case that is zero. The program is new.
    unsafe {
        let created =
            driver.clCreateProgramWithSource(context, 1, &terminated.as_ptr(), &source.len());
        Ok(Owned::new(driver, created.map_err(|status| status.to_string())?))
    }
}

/// The build log, or else the name of the status.
fn failure(driver: &Driver, program: cl_program, device: cl_device_id, status: Status) -> String {
    let log = driver.info_text(Query::Build(program, device), CL_PROGRAM_BUILD_LOG);
    if log.trim().is_empty() { status.to_string() } else { log }
}

/// Builds a source for one device. An error is the build log, or else the name of the status.
pub fn build(
    driver: &Driver,
    (context, device): (cl_context, cl_device_id),
    source: &[u8],
    options: &[u8],
) -> Result<Owned<cl_program>, String> {
    let (program, options) = (create(driver, context, source)?, c_string(options)?);
    let (handle, options) = (program.handle(), options.as_ptr());
    // SAFETY: the list has one device, the options are a C string, and there is no callback.
    let built = unsafe { driver.clBuildProgram(handle, 1, &device, options, null(), null_mut()) };
    built.map(|()| program).map_err(|status| failure(driver, handle, device, status))
}

fn compile(
    driver: &Driver,
    (context, device): (cl_context, cl_device_id),
    part: &Part,
) -> Result<Owned<cl_program>, String> {
    let (program, options) = (create(driver, context, &part.source)?, c_string(&part.options)?);
    let each = part
        .headers
        .iter()
        .map(|[name, text]| Ok((c_string(name)?, create(driver, context, text)?)));
    let headers = each.collect::<Result<Vec<_>, String>>()?;
    let (names, handles): (Vec<_>, Vec<_>) =
        headers.iter().map(|it| (it.0.as_ptr().cast(), it.1.handle())).unzip();
    let (names, handles) =
        if headers.is_empty() { (null(), null()) } else { (names.as_ptr(), handles.as_ptr()) };
    let (handle, options, count) = (program.handle(), options.as_ptr(), headers.len() as u32);
    // SAFETY: each list has the stated length, the texts are C strings, and there is no callback.
    let compiled = unsafe {
        driver.clCompileProgram(
            handle,
            1,
            &device,
            options,
            count,
            handles,
            names,
            null(),
            null_mut(),
        )
    };
    compiled.map(|()| program).map_err(|status| failure(driver, handle, device, status))
}

/// As [`build`], for a program that is compiled in parts and then linked.
pub fn link(
    driver: &Driver,
    target: (cl_context, cl_device_id),
    parts: &[Part],
    options: &[u8],
) -> Result<Owned<cl_program>, String> {
    let compiled =
        parts.iter().map(|part| compile(driver, target, part)).collect::<Result<Vec<_>, _>>()?;
    let (handles, options) =
        (Vec::from_iter(compiled.iter().map(Owned::handle)), c_string(options)?);
    let ((context, device), count) = (target, handles.len() as u32);
    // SAFETY: each list has the stated length, the options are a C string, and the program is new.
    unsafe {
        let linked = driver.clLinkProgram(
            context,
            1,
            &device,
            options.as_ptr(),
            count,
            handles.as_ptr(),
            null(),
            null_mut(),
        );
        Ok(Owned::new(driver, linked.map_err(|status| status.to_string())?))
    }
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
