//! Makes the queries that only one GPU vendor's driver supports.

use super::ask;
use crate::driver::Driver;
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::*;
use std::ptr::null_mut;

const WORD: usize = size_of::<usize>();

/// Whose driver a GPU has. Mesa and PoCL give the same vendor ids, and PoCL compiles when it is
/// asked for a binary, so the extensions decide.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Intel,
    Nvidia,
    Other,
}

impl Vendor {
    pub fn of(driver: &Driver, device: cl_device_id) -> Self {
        if ask::is_cpu(driver, device) {
            return Self::Other;
        }
        let all = driver.info_text(Query::Device(device), CL_DEVICE_EXTENSIONS);
        let vendor = all.split(' ').find_map(|extension| match extension {
            "cl_amd_device_attribute_query" => Some(Self::Amd),
            "cl_intel_device_attribute_query" => Some(Self::Intel),
            "cl_nv_device_attribute_query" => Some(Self::Nvidia),
            _ => None,
        });
        vendor.unwrap_or(Self::Other)
    }

    pub fn device_questions(self) -> &'static [u32] {
        match self {
            Self::Amd => &[
                CL_DEVICE_BOARD_NAME_AMD,
                CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD,
                CL_DEVICE_GFXIP_MAJOR_AMD,
                CL_DEVICE_GFXIP_MINOR_AMD,
            ],
            Self::Intel => &[
                CL_DEVICE_IP_VERSION_INTEL,
                CL_DEVICE_NUM_SLICES_INTEL,
                CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL,
                CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL,
                CL_DEVICE_NUM_THREADS_PER_EU_INTEL,
            ],
            Self::Nvidia => {
                &[CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV]
            }
            Self::Other => &[],
        }
    }

    /// `version` is the device's. Older drivers refuse some of these questions, but neither AMD's
    /// nor Intel's tells the context's callback of a refusal.
    pub fn ask_about_kernel(
        self,
        driver: &Driver,
        kernel: cl_kernel,
        device: cl_device_id,
        version: &str,
    ) {
        match self {
            Self::Amd => ask_amd(driver, kernel, device),
            Self::Intel => {
                let subject = Query::WorkGroup(kernel, device);
                ask::record(driver, subject, CL_KERNEL_REGISTER_COUNT_INTEL);
                if version >= "OpenCL 2.1" {
                    ask_sub_group_size(driver, kernel, device);
                }
            }
            Self::Nvidia | Self::Other => {}
        }
    }
}

/// The preferred multiple is no substitute: it is twice the SIMD width where EUs run in pairs.
fn ask_sub_group_size(driver: &Driver, kernel: cl_kernel, device: cl_device_id) {
    let (question, local_size, mut size) =
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 32usize, 0usize);
    let (input, output) = ((&raw const local_size).cast(), (&raw mut size).cast());
    // SAFETY: the input and the output are one `size_t` each.
    let asked = unsafe {
        driver.clGetKernelSubGroupInfo(
            kernel,
            device,
            question,
            WORD,
            input,
            WORD,
            output,
            null_mut(),
        )
    };
    if asked.is_ok() {
        ask::record_answer(driver, Query::WorkGroup(kernel, device), question, &size.to_ne_bytes());
    }
}

fn ask_amd(driver: &Driver, kernel: cl_kernel, device: cl_device_id) {
    let amd = driver.extension(driver.device_platform(device));
    for question in [
        CL_KERNELINFO_WAVEFRONT_SIZE,
        CL_KERNELINFO_USED_LDS_SIZE,
        CL_KERNELINFO_USED_SGPRS,
        CL_KERNELINFO_USED_VGPRS,
    ] {
        let mut size = 0usize;
        let output = (&raw mut size).cast();
        // SAFETY: each answer is one `size_t`.
        if unsafe { amd.clGetKernelInfoAMD(kernel, device, question, WORD, output, null_mut()) }
            .is_ok()
        {
            ask::record_answer(
                driver,
                Query::WorkGroup(kernel, device),
                question,
                &size.to_ne_bytes(),
            );
        }
    }
}
