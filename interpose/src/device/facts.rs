//! Asks about devices and kernels, and puts the answers in the trace as they are.
//!
//! A query that fails can reach the application through its context's callback, so only what the
//! device's version and extensions promise is asked.

use super::{Devices, programs};
use crate::driver::{self, Driver, Subject, cl};
use collector::api::constants::*;
use collector::format::aside::{Aside, Fact};
use std::sync::atomic::Ordering::Relaxed;

/// Records the answer to a query, and returns it.
pub fn record(driver: &Driver, subject: Subject, question: u32) -> Option<Vec<u8>> {
    let answer = driver.bytes(subject, question)?;
    let (object, detail) = match subject {
        Subject::Object(_, object) => (object as u64, 0),
        Subject::Pair(_, object, detail) => (object as u64, detail as u64),
    };
    driver.tell(&Aside::Fact(Fact { object, detail, question, answer: answer.clone().into() }));
    Some(answer)
}

pub fn has_extension(driver: &Driver, device: usize, name: &str) -> bool {
    let all = driver.text(Subject::Object(cl!(clGetDeviceInfo), device), CL_DEVICE_EXTENSIONS);
    all.split(' ').any(|extension| extension == name)
}

/// What every device tells, whatever its version.
const DEVICE_QUESTIONS: [u32; 8] = [
    CL_DEVICE_NAME,
    CL_DEVICE_MAX_COMPUTE_UNITS,
    CL_DEVICE_MAX_WORK_GROUP_SIZE,
    CL_DEVICE_MAX_WORK_ITEM_SIZES,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE,
    CL_DEVICE_MEM_BASE_ADDR_ALIGN,
    CL_DEVICE_GLOBAL_MEM_SIZE,
    CL_DEVICE_LOCAL_MEM_SIZE,
];

/// Only a platform that has given the application a device is asked: another may be broken.
pub fn of_platform(driver: &Driver, device: usize) {
    let answer = record(driver, Subject::Object(cl!(clGetDeviceInfo), device), CL_DEVICE_PLATFORM);
    for platform in driver::handles(&answer.unwrap_or_default()).filter(|&handle| handle != 0) {
        let subject = Subject::Object(cl!(clGetPlatformInfo), platform);
        record(driver, subject, CL_PLATFORM_NAME);
        record(driver, subject, CL_PLATFORM_VERSION);
    }
}

pub fn of_context(driver: &Driver, context: usize) {
    let subject = Subject::Object(cl!(clGetContextInfo), context);
    for device in driver::handles(&record(driver, subject, CL_CONTEXT_DEVICES).unwrap_or_default())
    {
        of_platform(driver, device);
        of_device(driver, device);
    }
}

pub fn of_device(driver: &Driver, device: usize) {
    let subject = Subject::Object(cl!(clGetDeviceInfo), device);
    DEVICE_QUESTIONS.into_iter().for_each(|question| _ = record(driver, subject, question));
    let ty = record(driver, subject, CL_DEVICE_TYPE).unwrap_or_default();
    let is_cpu = driver::handles(&ty).any(|ty| ty as u64 & CL_DEVICE_TYPE_CPU != 0);
    if !is_cpu && driver.text(subject, CL_DEVICE_VERSION).as_str() >= "OpenCL 1.1" {
        record(driver, subject, CL_DEVICE_HOST_UNIFIED_MEMORY);
    }
    if has_extension(driver, device, "cl_nv_device_attribute_query") {
        record(driver, subject, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
        record(driver, subject, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    }
}

/// The kernel is new, so its local memory is still only what its code declares.
pub fn of_kernel(devices: &Devices, driver: &Driver, kernel: usize) {
    let subject = Subject::Object(cl!(clGetKernelInfo), kernel);
    if let Some(name) = record(driver, subject, CL_KERNEL_FUNCTION_NAME).filter(|_| devices.samples)
    {
        devices.samplers.introduce(kernel, &name);
    }
    let arg_count =
        record(driver, subject, CL_KERNEL_NUM_ARGS).and_then(|count| count.try_into().ok());
    let Ok(program) = driver.fixed(subject, CL_KERNEL_PROGRAM).map(usize::from_ne_bytes) else {
        return;
    };
    let mut has_arg_info = false;
    for (device, build, _) in
        programs::builds(driver, program).filter(|build| build.2 == CL_BUILD_SUCCESS)
    {
        if devices.builds_in_background.load(Relaxed) {
            record(driver, build, CL_PROGRAM_BUILD_LOG);
        }
        let on_device = Subject::Pair(cl!(clGetKernelWorkGroupInfo), kernel, device);
        record(driver, on_device, CL_KERNEL_LOCAL_MEM_SIZE);
        record(driver, on_device, CL_KERNEL_WORK_GROUP_SIZE);
        record(driver, on_device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        let version = driver.text(Subject::Object(cl!(clGetDeviceInfo), device), CL_DEVICE_VERSION);
        if version.as_str() >= "OpenCL 1.1" {
            record(driver, on_device, CL_KERNEL_PRIVATE_MEM_SIZE);
            record(driver, on_device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
        }
        if has_extension(driver, device, "cl_intel_required_subgroup_size") {
            record(driver, on_device, CL_KERNEL_SPILL_MEM_SIZE_INTEL);
        }
        has_arg_info |= version.as_str() >= "OpenCL 1.2"
            && driver.text(build, CL_PROGRAM_BUILD_OPTIONS).contains("-cl-kernel-arg-info");
    }
    for index in 0..arg_count.filter(|_| has_arg_info).map_or(0, u32::from_ne_bytes) {
        let argument = Subject::Pair(cl!(clGetKernelArgInfo), kernel, index as usize);
        if record(driver, argument, CL_KERNEL_ARG_NAME).is_none() {
            break;
        }
        record(driver, argument, CL_KERNEL_ARG_TYPE_NAME);
        record(driver, argument, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        record(driver, argument, CL_KERNEL_ARG_ACCESS_QUALIFIER);
        record(driver, argument, CL_KERNEL_ARG_TYPE_QUALIFIER);
    }
}
