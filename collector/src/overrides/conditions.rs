//! Decides whether an override is for a launch.

use super::{Fingerprint, spell_sizes};
use serde::Deserialize;
use std::collections::BTreeMap;

/// The `when` table of an entry. A condition that is left out always holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    /// The device's name, in any letter case.
    pub device: Option<String>,
    /// The program is one of these.
    #[serde(deserialize_with = "super::file::one_or_more")]
    pub program: Vec<Fingerprint>,
    /// If `global_size` is given and this is not, the offset is zero.
    pub global_offset: Option<Vec<u64>>,
    /// The application's global size.
    pub global_size: Option<Vec<u64>>,
    /// The application's local size. It is empty if the driver chooses.
    #[serde(deserialize_with = "super::file::local_size")]
    pub local_size: Option<Vec<u64>>,
    /// The value of an integer argument, or the bytes of a `local` one, by its index.
    #[serde(deserialize_with = "super::file::by_index")]
    pub arguments: BTreeMap<usize, i64>,
}

/// The sizes of a launch. One that was not given is empty.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct LaunchShape<'a> {
    pub offset: &'a [u64],
    pub global: &'a [u64],
    pub local: &'a [u64],
}

impl Conditions {
    /// The bytes of an argument, as a signed number. None unless they have the size of an integer.
    pub fn integer(bytes: &[u8]) -> Option<i64> {
        Some(match *bytes {
            [byte] => (byte as i8).into(),
            [low, high] => i16::from_le_bytes([low, high]).into(),
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            _ => i64::from_le_bytes(bytes.try_into().ok()?),
        })
    }

    /// Why it is not for this program on this device, if it is not. A program from a binary may also have
    /// the fingerprint of its source.
    pub fn excludes_build(&self, device: &str, program: &[Fingerprint]) -> Option<String> {
        if self.device.as_ref().is_some_and(|it| !it.trim().eq_ignore_ascii_case(device.trim())) {
            return Some(format!("the device is {:?}", device.trim()));
        }
        let fits = self.program.is_empty() || program.iter().any(|it| self.program.contains(it));
        (!fits).then(|| match program.first() {
            Some(own) => format!("the program is {own}: its code, headers or options differ"),
            None => "the program's code is unknown".into(),
        })
    }

    /// Whether it is for launches of this shape. `argument` gives the value of an integer with its size in
    /// bytes, or the bytes of a `local` argument with 8.
    pub fn admits<'a>(
        &self,
        shape: LaunchShape<'a>,
        argument: impl Fn(usize) -> Option<(i64, usize)>,
    ) -> Result<(), Mismatch<'a>> {
        let differs = |wanted: &Option<Vec<u64>>, own| wanted.as_ref().is_some_and(|it| it != own);
        if differs(&self.global_size, shape.global) {
            return Err(Mismatch::Sizes("global size", shape.global));
        }
        if differs(&self.local_size, shape.local) {
            return Err(Mismatch::Sizes("local size", shape.local));
        }
        let at = |sizes: &[u64], dimension| sizes.get(dimension).copied().unwrap_or(0);
        let offset = self.global_offset.as_deref().or(self.global_size.as_ref().map(|_| &[][..]));
        if offset.is_some_and(|wanted| (0..3).any(|it| at(wanted, it) != at(shape.offset, it))) {
            let own = if shape.offset.is_empty() { &[0] } else { shape.offset };
            return Err(Mismatch::Sizes("global offset", own));
        }
        for (&index, &wanted) in &self.arguments {
            let own = argument(index);
            // An unsigned argument may be written as either kind of number.
            let fits = own.is_some_and(|(value, size)| {
                value == wanted || (value < 0 && size < 8 && value + (1 << (8 * size)) == wanted)
            });
            if !fits {
                return Err(Mismatch::Argument(index, own.map(|it| it.0)));
            }
        }
        Ok(())
    }
}

/// The first way in which a launch differs from what an entry is for.
pub enum Mismatch<'a> {
    /// Which of its sizes, and their value.
    Sizes(&'static str, &'a [u64]),
    /// The index of an argument, and its value if it is an integer.
    Argument(usize, Option<i64>),
}

impl std::fmt::Display for Mismatch<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Sizes(what, sizes) => write!(out, "the {what} is {}", spell_sizes(sizes)),
            Self::Argument(index, Some(value)) => write!(out, "argument {index} is {value}"),
            Self::Argument(index, None) => write!(out, "argument {index} is no integer"),
        }
    }
}
