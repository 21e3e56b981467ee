//! The OpenCL C that comes before a checked kernel, and the constants that it shares with the code here.

use collector::sanitizer::control::{self, flag, gap};
use collector::sanitizer::{Check, Checks};

/// What an entry in the table of faults reports. It has four bits, and is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Outside = 1,
    /// It is outside the object that its pointer seems to come from, and within another.
    InAnother,
    Subscript,
    Pixel,
    Misaligned,
    ReadOnly,
    Divergence,
    Unwritten,
    Race,
    NotFinite,
    NanFromInfinity,
    Division,
    Beyond24Bits,
}

impl FaultKind {
    /// Each with its name in OpenCL C, and its check.
    const ALL: [(Self, &str, Check); 13] = [
        (Self::Outside, "OUTSIDE", Check::OutOfBounds),
        (Self::InAnother, "IN_ANOTHER", Check::OutOfBounds),
        (Self::Subscript, "SUBSCRIPT", Check::OutOfBounds),
        (Self::Pixel, "PIXEL", Check::OutOfBounds),
        (Self::Misaligned, "MISALIGNED", Check::Misaligned),
        (Self::ReadOnly, "READ_ONLY", Check::ReadOnly),
        (Self::Divergence, "DIVERGENCE", Check::Divergence),
        (Self::Unwritten, "UNWRITTEN", Check::Uninitialised),
        (Self::Race, "RACE", Check::DataRace),
        (Self::NotFinite, "NOT_FINITE", Check::Nan),
        (Self::NanFromInfinity, "NAN_FROM_INFINITY", Check::Nan),
        (Self::Division, "DIVISION", Check::UndefinedArithmetic),
        (Self::Beyond24Bits, "BEYOND_24_BITS", Check::UndefinedArithmetic),
    ];

    pub fn numbered(number: u32) -> Option<Self> {
        Self::ALL.get(number.checked_sub(1)? as usize).map(|it| it.0)
    }

    pub fn check(self) -> Check {
        Self::ALL[self as usize - 1].2
    }
}

/// The bits of an object's number. 0 is no object, then come the kernel's parameters, and then variables.
pub const OBJECT_NUMBER: u64 = (1 << 24) - 1;
/// The object was found by an address.
pub const IS_GUESSED: u64 = 1 << 24;
pub const IS_LOCAL: u64 = 1 << 25;

/// A split has the site of its vote in the bits below these, and above them the depth at which it ends.
pub const DEPTH_SHIFT: u32 = 20;
/// The split of a work-group of which it is not known whether it is whole.
pub const IN_DOUBT: u32 = u32::MAX;

/// The kinds of access that the check for races tells apart.
pub const READ: u64 = 1;
pub const WRITE: u64 = 2;
pub const ATOMIC: u64 = 3;

/// The flags that tell the shadows how memory is accessed.
pub const READS: u64 = 1;
pub const WRITES: u64 = 2;
pub const IS_ATOMIC: u64 = 4;
/// A read is a fault only if none of its bytes was written.
pub const MAY_BE_PARTIAL: u64 = 8;

/// What the runtime is compiled for.
pub struct Configuration {
    pub checks: Checks,
    pub parameters: usize,
    pub has_votes: bool,
    pub follows_pointers: bool,
    pub has_static: bool,
}

pub fn has_shadows(checks: Checks) -> bool {
    checks.has(Check::Uninitialised) || checks.has(Check::DataRace)
}

pub fn source(configuration: &Configuration) -> String {
    let checks = configuration.checks;
    let constants = [
        ("HAS_SHADOWS", has_shadows(checks).into()),
        ("HAS_VOTES", configuration.has_votes.into()),
        ("FOLLOWS_POINTERS", configuration.follows_pointers.into()),
        ("CHECKS_READ_ONLY", checks.has(Check::ReadOnly).into()),
        ("CHECKS_WRITTEN", checks.has(Check::Uninitialised).into()),
        ("CHECKS_RACES", checks.has(Check::DataRace).into()),
        ("PARAMETERS", configuration.parameters as u64),
        ("GEOMETRY", control::GEOMETRY as u64),
        ("FAULTS", control::FAULTS as u64),
        ("FAULT_SLOTS", control::FAULT_SLOTS as u64),
        ("FAULT_WORDS", control::FAULT_WORDS as u64),
        ("LAUNCH", control::LAUNCH as u64),
        ("ARGUMENTS", control::ARGUMENTS as u64),
        ("ARGUMENT_WORDS", control::ARGUMENT_WORDS as u64),
        ("SLOT_HEADER_BYTES", control::SLOT_HEADER_BYTES),
        ("FLAG_READ_ONLY", flag::READ_ONLY),
        ("FLAG_UNKNOWN", flag::UNKNOWN),
        ("GAP_UNKNOWN_POINTER", gap::UNKNOWN_POINTER.into()),
        ("GAP_NO_SLOT", gap::NO_SLOT.into()),
        ("GAP_MANY_BARRIERS", gap::MANY_BARRIERS.into()),
        ("GAP_TABLE_FULL", gap::TABLE_FULL.into()),
        ("GAP_LOOP_ENDED", gap::LOOP_ENDED.into()),
        ("GAP_BRANCH_NOT_FOLLOWED", gap::BRANCH_NOT_FOLLOWED.into()),
        ("NUMBER", OBJECT_NUMBER),
        ("IS_GUESSED", IS_GUESSED),
        ("IS_LOCAL", IS_LOCAL),
        ("IS_PRIVATE", IS_LOCAL << 1),
        ("IS_READ_ONLY", IS_LOCAL << 2),
        ("DEPTH_SHIFT", DEPTH_SHIFT.into()),
        ("IN_DOUBT", IN_DOUBT.into()),
        ("READS", READS),
        ("WRITES", WRITES),
        ("IS_ATOMIC", IS_ATOMIC),
        ("MAY_BE_PARTIAL", MAY_BE_PARTIAL),
        ("READ", READ),
        ("WRITE", WRITE),
        ("ATOMIC", ATOMIC),
    ];
    let kinds = FaultKind::ALL.map(|(kind, name, _)| (name, kind as u64));
    let definitions = constants
        .iter()
        .chain(&kinds)
        .map(|(name, value)| format!("#define __CT_{name} {value}u\n"));
    let linkage =
        format!("#define __CT_STATIC {}\n", if configuration.has_static { "static" } else { "" });
    let shadows = if has_shadows(checks) { include_str!("shadows.cl") } else { "" };
    definitions.chain([linkage]).collect::<String>() + include_str!("runtime.cl") + shadows
}
