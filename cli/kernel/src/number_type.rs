//! Parses the names of OpenCL C's scalar and vector types.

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
    let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let size = match base {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    let lanes = name[base.len()..].parse().unwrap_or(1);
    (1..=16)
        .contains(&lanes)
        .then(|| (format!("{}{base}", if is_unsigned { "u" } else { "" }), size, lanes))
}

/// The size of a number type of OpenCL C. A vector of three takes the room of four.
pub fn size_of(ty: &str) -> Option<usize> {
    numeric(ty).map(|(_, size, lanes)| size * lanes.next_power_of_two())
}
