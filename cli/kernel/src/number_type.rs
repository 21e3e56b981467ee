//! Parses the names of OpenCL C's scalar and vector types, as a driver reports them or a user types them.

use crate::syntax::{Scalar, Type};

/// Parses a numeric type of OpenCL C: the name and size of its scalar type, and its number of components.
pub fn numeric(ty: &str) -> Option<(String, usize, usize)> {
    let is_noise =
        |word: &&str| ["const", "volatile", "private", "__private", "signed"].contains(word);
    let mut words: Vec<_> = ty.split_whitespace().filter(|word| !is_noise(word)).collect();
    let is_unsigned = words.extract_if(.., |word| *word == "unsigned").count() > 0;
    let name = match words[..] {
        [] if ty.contains("signed") => "int",
        [name] | [name @ ("short" | "long"), "int"] => name,
        _ => return None,
    };
    let (scalar, lanes) =
        Type::numbers_named(name)?.as_numbers().filter(|it| it.0 != Scalar::Bool)?;
    let name = format!("{}{}", if is_unsigned { "u" } else { "" }, scalar.name());
    Some((name, scalar.size() as usize, lanes.into()))
}

/// The size of a number type of OpenCL C. A vector of three takes the room of four.
pub fn size_of(ty: &str) -> Option<usize> {
    numeric(ty).map(|(_, size, lanes)| size * lanes.next_power_of_two())
}
