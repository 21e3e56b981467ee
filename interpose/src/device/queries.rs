//! Asks about devices and kernels, and puts the answers in the trace as they are.
//!
//! A query that fails can reach the application through its context's callback, so only what the
//! device's version and extensions promise is asked.

use super::ask::{has_extension, is_cpu, record, record_answer};
use super::vendor::Vendor;
use super::{Devices, binaries, programs};
use crate::arguments::Args;
use crate::driver::Driver;
use crate::memory;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{Query, Role};
use collector::format::annotation::QueryResult;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use twox_hash::XxHash3_64;

/// The queries that identify a device and its driver.
const IDENTITY_QUESTIONS: [u32; 4] =
    [CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DRIVER_VERSION, CL_DEVICE_VERSION];

/// The other queries that every device supports, whatever its version.
const DEVICE_QUESTIONS: [u32; 10] = [
    CL_DEVICE_EXTENSIONS,
    CL_DEVICE_TYPE,
    CL_DEVICE_VENDOR_ID,
    CL_DEVICE_MAX_COMPUTE_UNITS,
    CL_DEVICE_MAX_WORK_GROUP_SIZE,
    CL_DEVICE_MAX_WORK_ITEM_SIZES,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE,
    CL_DEVICE_MEM_BASE_ADDR_ALIGN,
    CL_DEVICE_GLOBAL_MEM_SIZE,
    CL_DEVICE_LOCAL_MEM_SIZE,
];

/// Only a platform that has given the application a device is asked: another may be broken.
pub fn of_platform(driver: &Driver, device: cl_device_id) {
    let Some(platform) = driver.device_platform(device) else { return };
    record_answer(driver, Query::Device(device), CL_DEVICE_PLATFORM, &platform.raw().to_ne_bytes());
    record(driver, Query::Platform(platform), CL_PLATFORM_NAME);
    record(driver, Query::Platform(platform), CL_PLATFORM_VERSION);
}

fn devices_of(driver: &Driver, context: cl_context) -> Vec<cl_device_id> {
    let devices = driver.context_devices(context);
    let answer: Vec<u8> = devices.iter().flat_map(|it| it.raw().to_ne_bytes()).collect();
    if !devices.is_empty() {
        record_answer(driver, Query::Context(context), CL_CONTEXT_DEVICES, &answer);
    }
    devices
}

fn identify(driver: &Driver, device: cl_device_id) {
    of_platform(driver, device);
    let query = Query::Device(device);
    IDENTITY_QUESTIONS.into_iter().for_each(|question| _ = record(driver, query, question));
}

/// All that is asked about a new context when device timing is off.
#[cold]
#[inline(never)]
pub fn identify_devices(driver: &Driver, context: cl_context) {
    devices_of(driver, context).into_iter().for_each(|device| identify(driver, device));
}

pub fn of_context(driver: &Driver, context: cl_context) {
    devices_of(driver, context).into_iter().for_each(|device| of_device(driver, device));
}

pub fn of_device(driver: &Driver, device: cl_device_id) {
    identify(driver, device);
    let query = Query::Device(device);
    for &question in DEVICE_QUESTIONS.iter().chain(Vendor::of(driver, device).device_questions()) {
        record(driver, query, question);
    }
    if !is_cpu(driver, device)
        && driver.info_text(query, CL_DEVICE_VERSION).as_str() >= "OpenCL 1.1"
    {
        record(driver, query, CL_DEVICE_HOST_UNIFIED_MEMORY);
    }
}

/// Some applications make a new kernel for each launch, so the facts of each are recorded only once.
/// `args` are those of the call that has made it. If they name it, the driver is not asked at all.
pub fn of_kernel(devices: &Devices, driver: &Driver, kernel: cl_kernel, args: Args) {
    let query = Query::Kernel(kernel);
    let name = (args.non_null(Role::Name).and_then(memory::accepted_text))
        .unwrap_or_else(|| driver.info_bytes(query, CL_KERNEL_FUNCTION_NAME).unwrap_or_default());
    let program = args.handle().or_else(|| driver.kernel_program(kernel));
    let identity =
        XxHash3_64::oneshot(&name) as usize ^ program.unwrap_or_default().raw().rotate_left(16);
    devices.sampler.iter().for_each(|sampler| sampler.kinds.introduce(kernel.raw(), identity));
    let Some(program) = program.filter(|_| !name.is_empty()) else {
        return describe_kernel(devices, driver, kernel, program);
    };
    let build = devices.programs.entry(program.raw()).rebuilds.load(Relaxed) + 1;
    let described = devices.described_kernels.as_ref().map(|all| all.entry(identity));
    if described.is_some_and(|it| it.load(Acquire) == build) {
        return record_answer(driver, query, QueryResult::SAME_KERNEL, &name);
    }
    describe_kernel(devices, driver, kernel, Some(program));
    described.into_iter().for_each(|it| it.store(build, Release));
}

/// Unless it is a clone, the kernel has no arguments yet, and its local memory is what its code
/// declares.
fn describe_kernel(
    devices: &Devices,
    driver: &Driver,
    kernel: cl_kernel,
    program: Option<cl_program>,
) {
    let query = Query::Kernel(kernel);
    record(driver, query, CL_KERNEL_FUNCTION_NAME);
    let arg_count =
        record(driver, query, CL_KERNEL_NUM_ARGS).and_then(|count| count.try_into().ok());
    let Some(program) = program else { return };
    if !devices.programs.entry(program.raw()).is_described.swap(true, Relaxed) {
        binaries::record(driver, program);
    }
    let mut has_arg_info = false;
    for (device, build, _) in
        programs::builds(driver, program).filter(|build| build.2 == CL_BUILD_SUCCESS)
    {
        if devices.builds_in_background.load(Relaxed) {
            record(driver, build, CL_PROGRAM_BUILD_LOG);
        }
        let on_device = Query::WorkGroup(kernel, device);
        record(driver, on_device, CL_KERNEL_LOCAL_MEM_SIZE);
        record(driver, on_device, CL_KERNEL_WORK_GROUP_SIZE);
        record(driver, on_device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        let version = driver.info_text(Query::Device(device), CL_DEVICE_VERSION);
        if version.as_str() >= "OpenCL 1.1" {
            record(driver, on_device, CL_KERNEL_PRIVATE_MEM_SIZE);
            record(driver, on_device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
        }
        let vendor = Vendor::of(driver, device);
        vendor.ask_about_kernel(driver, kernel, device, &version);
        if vendor == Vendor::Intel
            || has_extension(driver, device, "cl_intel_required_subgroup_size")
        {
            record(driver, on_device, CL_KERNEL_SPILL_MEM_SIZE_INTEL);
        }
        has_arg_info |= version.as_str() >= "OpenCL 1.2"
            && driver.info_text(build, CL_PROGRAM_BUILD_OPTIONS).contains("-cl-kernel-arg-info");
    }
    for index in 0..arg_count.filter(|_| has_arg_info).map_or(0, u32::from_ne_bytes) {
        let argument = Query::KernelArg(kernel, index);
        if record(driver, argument, CL_KERNEL_ARG_NAME).is_none() {
            break;
        }
        record(driver, argument, CL_KERNEL_ARG_TYPE_NAME);
        record(driver, argument, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        record(driver, argument, CL_KERNEL_ARG_ACCESS_QUALIFIER);
        record(driver, argument, CL_KERNEL_ARG_TYPE_QUALIFIER);
    }
}
