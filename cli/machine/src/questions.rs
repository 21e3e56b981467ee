//! What may be asked of a platform or a device, by its version and its extensions.

use collector::api::constants::*;
use model::Version;
use std::ops::RangeInclusive;

/// The OpenCL version or the extension that introduces a group of queries.
enum Since {
    Core(Version),
    Extension(&'static str),
}

use Since::{Core, Extension};

pub type Questions = &'static [Group];

pub struct Group(Since, RangeInclusive<u32>);

pub const PLATFORM: Questions = &[
    Group(Core(Version(1, 0)), CL_PLATFORM_PROFILE..=CL_PLATFORM_EXTENSIONS),
    Group(
        Core(Version(2, 1)),
        CL_PLATFORM_HOST_TIMER_RESOLUTION..=CL_PLATFORM_HOST_TIMER_RESOLUTION,
    ),
    Group(Core(Version(3, 0)), CL_PLATFORM_NUMERIC_VERSION..=CL_PLATFORM_EXTENSIONS_WITH_VERSION),
    Group(Extension("cl_khr_icd"), CL_PLATFORM_ICD_SUFFIX_KHR..=CL_PLATFORM_ICD_SUFFIX_KHR),
];

/// Handles and reference counts are left out.
pub const DEVICE: Questions = &[
    Group(Core(Version(1, 0)), CL_DEVICE_TYPE..=CL_DEVICE_EXTENSIONS),
    Group(Extension("cl_khr_fp64"), CL_DEVICE_DOUBLE_FP_CONFIG..=CL_DEVICE_DOUBLE_FP_CONFIG),
    Group(Extension("cl_khr_fp16"), CL_DEVICE_HALF_FP_CONFIG..=CL_DEVICE_HALF_FP_CONFIG),
    Group(Core(Version(1, 1)), CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF..=CL_DEVICE_OPENCL_C_VERSION),
    Group(Core(Version(1, 2)), CL_DEVICE_LINKER_AVAILABLE..=CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
    Group(
        Core(Version(1, 2)),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES..=CL_DEVICE_PARTITION_AFFINITY_DOMAIN,
    ),
    Group(
        Core(Version(1, 2)),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC..=CL_DEVICE_PRINTF_BUFFER_SIZE,
    ),
    Group(
        Core(Version(2, 0)),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT,
    ),
    Group(
        Core(Version(2, 1)),
        CL_DEVICE_IL_VERSION..=CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
    ),
    Group(Core(Version(3, 0)), CL_DEVICE_NUMERIC_VERSION..=CL_DEVICE_NUMERIC_VERSION),
    Group(
        Core(Version(3, 0)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION..=CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT,
    ),
    Group(Extension("cl_khr_device_uuid"), CL_DEVICE_UUID..=CL_DRIVER_UUID),
    Group(
        Core(Version(3, 0)),
        CL_DEVICE_OPENCL_C_FEATURES..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED,
    ),
    Group(
        Extension("cl_nv_device_attribute_query"),
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV..=CL_DEVICE_INTEGRATED_MEMORY_NV,
    ),
];

pub fn offered(all: Questions, version: Version, extensions: &str) -> impl Iterator<Item = u32> {
    let is_offered = move |group: &&Group| match group.0 {
        Core(since) => since <= version,
        Extension(name) => extensions.split(' ').any(|it| it == name),
    };
    all.iter().filter(is_offered).flat_map(|group| group.1.clone())
}
