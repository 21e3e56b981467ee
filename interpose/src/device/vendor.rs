//! Asks the questions that only one GPU vendor's driver answers.

use super::ask;
use crate::driver::{Driver, Subject, cl};
use crate::entry::invoke;
use crate::reach::dispatch;
use collector::api::FUNCTIONS;
use collector::api::constants::*;
use collector::format::annotation::{Annotation, QueryResult};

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
    pub fn of(driver: &Driver, device: usize) -> Self {
        if ask::is_cpu(driver, device) {
            return Self::Other;
        }
        let all = driver.text(Subject::Object(cl!(clGetDeviceInfo), device), CL_DEVICE_EXTENSIONS);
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
    pub fn ask_about_kernel(self, driver: &Driver, kernel: usize, device: usize, version: &str) {
        match self {
            Self::Amd => _ = ask_amd(driver, kernel, device),
            Self::Intel => {
                let subject = Subject::Pair(cl!(clGetKernelWorkGroupInfo), kernel, device);
                ask::record(driver, subject, CL_KERNEL_REGISTER_COUNT_INTEL);
                if version >= "OpenCL 2.1" {
                    ask_sub_group_size(driver, kernel, device);
                }
            }
            Self::Nvidia | Self::Other => {}
        }
    }
}

fn record_size(driver: &Driver, kernel: usize, device: usize, question: u32, size: usize) {
    let (object, detail) = (kernel as u64, device as u64);
    let answer = size.to_ne_bytes().to_vec().into();
    driver.annotate(&Annotation::QueryResult(QueryResult { object, detail, question, answer }));
}

/// The preferred multiple is no substitute: it is twice the SIMD width where EUs run in pairs.
fn ask_sub_group_size(driver: &Driver, kernel: usize, device: usize) {
    let (question, local_size, mut size) = (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 32usize, 0);
    let (input, output) = ((&raw const local_size).expose_provenance(), &raw mut size);
    let word = size_of::<usize>();
    let args =
        [kernel, device, question as usize, word, input, word, output.expose_provenance(), 0];
    // SAFETY: the input and the output are one `size_t` each.
    if unsafe { driver.invoke(cl!(clGetKernelSubGroupInfo), args) } == CL_SUCCESS {
        record_size(driver, kernel, device, question, size);
    }
}

fn ask_amd(driver: &Driver, kernel: usize, device: usize) -> Option<()> {
    let platform = driver.fixed(Subject::Object(cl!(clGetDeviceInfo), device), CL_DEVICE_PLATFORM);
    let platform = platform.ok().map(usize::from_ne_bytes).filter(|&platform| platform != 0)?;
    let lookup = cl!(clGetExtensionFunctionAddressForPlatform);
    let real = Some(driver.loader[lookup].real())
        .filter(|&real| real != 0 && !dispatch::lacks(platform, lookup))?;
    let name = format!("{}\0", FUNCTIONS[cl!(clGetKernelInfoAMD)].name);
    let name = name.as_ptr().expose_provenance();
    // SAFETY: the platform is the driver's own, and the name ends with NUL.
    let query = driver.call.as_own_call(lookup, real, || unsafe { invoke(real, [platform, name]) });
    if query == 0 {
        return None;
    }
    for question in [
        CL_KERNELINFO_WAVEFRONT_SIZE,
        CL_KERNELINFO_USED_LDS_SIZE,
        CL_KERNELINFO_USED_SGPRS,
        CL_KERNELINFO_USED_VGPRS,
    ] {
        let mut size = 0usize;
        let output = (&raw mut size).expose_provenance();
        let args = [kernel, device, question as usize, size_of::<usize>(), output, 0];
        // SAFETY: these are the function's parameters, and each answer is one `size_t`.
        let ask = || unsafe { invoke(query, args) };
        if driver.call.as_own_call(cl!(clGetKernelInfoAMD), query, ask) as i32 == CL_SUCCESS {
            record_size(driver, kernel, device, question, size);
        }
    }
    Some(())
}
