//! The specification's names for numbers.

pub use collector::api::constants::{KEYS, Members};

use collector::api::Status;
use collector::api::constants::{CHOICES, ENUMS, FLAGS};
use std::borrow::Cow;

/// The name of an error code, or its number where it has none.
#[inline]
pub fn status(code: i32) -> Cow<'static, str> {
    Status::from_code(code).name()
}

pub fn signal(signal: i32) -> String {
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM \
        STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    let name = (1..).zip(NAMES.split(' ')).find(|(number, _)| *number == signal);
    name.map_or(format!("signal {signal}"), |(_, name)| format!("SIG{name}"))
}

/// Whether this signal comes from a fault of the process itself.
pub fn is_fault(number: i32) -> bool {
    matches!(&signal(number)[3..], "ILL" | "TRAP" | "ABRT" | "BUS" | "FPE" | "SEGV" | "SYS")
}

/// The name of a query or a property, and the type of its value.
pub fn key(value: u64) -> Option<(&'static str, &'static str)> {
    let index = KEYS.binary_search_by_key(&value, |entry| entry.0.into()).ok()?;
    Some((KEYS[index].1, KEYS[index].2))
}

/// The name of an enumerated value, or its number where it has none.
pub fn enumerated(value: u64) -> Cow<'static, str> {
    match ENUMS.binary_search_by_key(&value, |entry| entry.0.into()) {
        Ok(index) => ENUMS[index].1.into(),
        Err(_) => key(value).map_or_else(|| format!("{value:#x}").into(), |(name, _)| name.into()),
    }
}

/// None unless `ty` names a bit field.
pub(crate) fn flags_of(ty: &str) -> Option<Members> {
    FLAGS.iter().find(|(name, _)| *name == ty).map(|(_, members)| *members)
}

/// None unless `ty` names a small enumeration.
pub(crate) fn choices_of(ty: &str) -> Option<Members> {
    CHOICES.iter().find(|(name, _)| *name == ty).map(|(_, members)| *members)
}

/// The name of a value of a small enumeration.
pub(crate) fn choice(members: Members, value: i32) -> Cow<'static, str> {
    let member = members.iter().find(|(known, _)| *known == i64::from(value));
    // A negative execution status is the error that ended the command.
    match member {
        Some((_, name)) => (*name).into(),
        None if value < 0 => status(value),
        None => value.to_string().into(),
    }
}

/// The names of the bits that are set, joined by `|`. None unless `ty` names a bit field.
pub fn flags(ty: &str, value: u64) -> Option<Cow<'static, str>> {
    Some(bits(flags_of(ty)?, value))
}

pub(crate) fn bits(members: Members, value: u64) -> Cow<'static, str> {
    if let Some((_, name)) = members.iter().find(|(known, _)| *known as u64 == value) {
        return (*name).into();
    }
    let (mut names, mut rest) = (String::new(), value);
    for &(bit, name) in members.iter().filter(|(bit, _)| bit.count_ones() == 1) {
        if value & bit as u64 != 0 {
            names.extend([name, "|"]);
            rest &= !(bit as u64);
        }
    }
    match (value, rest) {
        (0, _) => return "0".into(),
        (_, 0) => _ = names.pop(),
        _ => names += &format!("{rest:#x}"),
    }
    names.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_values_keep_their_number() {
        assert_eq!(flags("mem_flags", 0x24).unwrap(), "CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR");
        assert_eq!(flags("mem_flags", 1 << 40 | 1).unwrap(), "CL_MEM_READ_WRITE|0x10000000000");
        assert_eq!(flags("device_type", 0xFFFF_FFFF).unwrap(), "CL_DEVICE_TYPE_ALL");
        assert_eq!(flags("map_flags", 0).unwrap(), "0");
        assert_eq!(choice(choices_of("execution_status").unwrap(), -5), "CL_OUT_OF_RESOURCES");
        assert_eq!((status(-9999), enumerated(0xBEEF)), ("-9999".into(), "0xbeef".into()));
    }
}
