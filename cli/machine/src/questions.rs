//! What may be asked of a platform or a device, by its version and its extensions.

use model::Version;
use std::ops::RangeInclusive;

/// What brings some questions.
enum Since {
    Core(Version),
    Extension(&'static str),
}

use Since::{Core, Extension};

pub type Questions = &'static [Group];

pub struct Group(Since, RangeInclusive<u32>);

pub const PLATFORM: Questions = &[
    Group(Core(Version(1, 0)), 0x0900..=0x0904),
    Group(Core(Version(2, 1)), 0x0905..=0x0905),
    Group(Core(Version(3, 0)), 0x0906..=0x0907),
    Group(Extension("cl_khr_icd"), 0x0920..=0x0920),
];

/// Handles and reference counts are left out.
pub const DEVICE: Questions = &[
    Group(Core(Version(1, 0)), 0x1000..=0x1030),
    Group(Extension("cl_khr_fp64"), 0x1032..=0x1032),
    Group(Extension("cl_khr_fp16"), 0x1033..=0x1033),
    Group(Core(Version(1, 1)), 0x1034..=0x103D),
    Group(Core(Version(1, 2)), 0x103E..=0x1041),
    Group(Core(Version(1, 2)), 0x1043..=0x1045),
    Group(Core(Version(1, 2)), 0x1048..=0x1049),
    Group(Core(Version(2, 0)), 0x104A..=0x105A),
    Group(Core(Version(2, 1)), 0x105B..=0x105D),
    Group(Core(Version(3, 0)), 0x105E..=0x105E),
    Group(Core(Version(3, 0)), 0x1060..=0x1069),
    Group(Extension("cl_khr_device_uuid"), 0x106A..=0x106B),
    Group(Core(Version(3, 0)), 0x106F..=0x1072),
    Group(Extension("cl_nv_device_attribute_query"), 0x4000..=0x4006),
];

pub fn offered(all: Questions, version: Version, extensions: &str) -> impl Iterator<Item = u32> {
    let is_offered = move |group: &&Group| match group.0 {
        Core(since) => since <= version,
        Extension(name) => extensions.split(' ').any(|it| it == name),
    };
    all.iter().filter(is_offered).flat_map(|group| group.1.clone())
}
