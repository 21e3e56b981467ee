//! OpenCL's constants. Each is written once, in a table that also gives readers its name.
#![allow(missing_docs, non_upper_case_globals)]

mod enums;
mod families;
mod keys;

pub use super::status::Status::*;
pub use enums::*;
pub use families::*;
pub use keys::*;

// A loader asks a layer for these. They never appear in a trace.
pub const CL_LAYER_API_VERSION: u32 = 0x4240;
pub const CL_LAYER_NAME: u32 = 0x4241;
pub const CL_LAYER_API_VERSION_100: u32 = 100;

// The `param_name` values of `clGetKernelInfoAMD`.
pub const CL_KERNELINFO_WAVEFRONT_SIZE: u32 = 3;
pub const CL_KERNELINFO_USED_LDS_SIZE: u32 = 7;
pub const CL_KERNELINFO_USED_SGPRS: u32 = 11;
pub const CL_KERNELINFO_USED_VGPRS: u32 = 13;

/// In the first entry of an ICD's dispatch table, this says that the loader keeps the table elsewhere.
pub const CL_ICD2_TAG_KHR: u64 = u64::from_be_bytes(*b"OPENCL31");
