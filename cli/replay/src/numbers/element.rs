//! The type of the numbers in some memory.

use kernel::number_type;
use model::names;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    class: Class,
    pub size: usize,
    /// How many make one value of a vector or a pixel, and how many they take the room of.
    pub lanes: [usize; 2],
}

/// One number.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
#[serde(untagged)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

/// One number of a difference. Two NaNs are told apart by their bits.
#[derive(Clone, Copy)]
pub struct Sample {
    element: Element,
    bits: u64,
    shows_bits: bool,
}

impl Sample {
    fn number(self) -> Number {
        self.element.read(&self.bits.to_le_bytes()[..self.element.size])
    }

    /// A JSON number, or a string if it is not finite.
    pub fn to_json(self) -> serde_json::Value {
        match self.number() {
            Number::Whole(whole) => serde_json::json!(whole),
            Number::Real(real) if !real.is_finite() => self.to_string().into(),
            Number::Real(real) if self.element.size == 8 => real.into(),
            // JSON holds doubles. This one has the shortest digits that identify the float.
            Number::Real(real) => (real as f32).to_string().parse().unwrap_or(real).into(),
        }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.element.show(self.number()))?;
        if self.shows_bits { write!(out, "({:#x})", self.bits) } else { Ok(()) }
    }
}

impl Serialize for Sample {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl Element {
    pub const BYTES: Self = Self { class: Class::Unsigned, size: 1, lanes: [1; 2] };

    pub const NAMES: [&str; 11] = [
        "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float",
        "double",
    ];

    /// A number type of OpenCL C, or the one that a parameter's type points to.
    pub fn parse(ty: &str) -> Option<Self> {
        let is_qualifier = |word: &&str| {
            ["global", "constant", "local", "const", "volatile", "restrict"]
                .contains(&word.trim_start_matches('_'))
        };
        let words: Vec<_> =
            ty.split('*').next()?.split_whitespace().filter(|word| !is_qualifier(word)).collect();
        let name = words.join(" ").replace("atomic_", "");
        let (base, size, lanes) = number_type::numeric(&name)?;
        let class = match &base[..] {
            "half" | "float" | "double" => Class::Float,
            _ if base.starts_with('u') => Class::Unsigned,
            _ => Class::Signed,
        };
        Some(Self { class, size, lanes: [lanes, lanes.next_power_of_two()] })
    }

    /// That of an image's channels. A normalised one is shown as it is stored.
    pub fn of_image(channel_type: u32, pixel: u64) -> Self {
        let name = names::enumerated(channel_type.into());
        let size = [("INT8", 1), ("INT16", 2), ("HALF_FLOAT", 2), ("INT32", 4), ("FLOAT", 4)]
            .into_iter()
            .find(|(end, _)| name.ends_with(end));
        let class = match () {
            _ if name.ends_with("FLOAT") => Class::Float,
            _ if name.starts_with("CL_S") => Class::Signed,
            _ => Class::Unsigned,
        };
        let size = size.map_or(1, |(_, size)| size);
        Self { class, size, lanes: [(pixel as usize / size).clamp(1, 16); 2] }
    }

    pub const fn float(size: usize) -> Self {
        Self { class: Class::Float, size, lanes: [1; 2] }
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    /// So many of its numbers, without the padding that a vector of three has.
    pub fn packed(self, lanes: usize) -> Self {
        Self { lanes: [lanes; 2], ..self }
    }

    /// That of one lane.
    pub fn scalar(self) -> Self {
        Self { lanes: [1; 2], ..self }
    }

    pub fn is_subnormal(self, bytes: &[u8]) -> bool {
        let least = match self.size {
            2 => half::f16::MIN_POSITIVE.into(),
            4 => f32::MIN_POSITIVE.into(),
            _ => f64::MIN_POSITIVE,
        };
        matches!(self.read(bytes), Number::Real(real) if real != 0.0 && real.abs() < least)
    }

    /// The bytes of one value.
    pub fn stride(self) -> usize {
        self.size * self.lanes[1]
    }

    pub fn read(self, bytes: &[u8]) -> Number {
        let (word, spare) = (model::number(bytes).unwrap_or(0), 64 - 8 * self.size);
        match (self.class, self.size) {
            (Class::Unsigned, _) => Number::Whole(word.into()),
            (Class::Signed, _) => Number::Whole(((word << spare) as i64 >> spare).into()),
            (Class::Float, 2) => Number::Real(half::f16::from_bits(word as u16).into()),
            (Class::Float, 4) => Number::Real(f32::from_bits(word as u32).into()),
            (Class::Float, _) => Number::Real(f64::from_bits(word)),
        }
    }

    /// How many values of a floating-point type lie from one number to the other.
    pub fn ulps(self, one: &[u8], other: &[u8]) -> Option<u64> {
        let sign = 1u64 << (8 * self.size - 1);
        let [one, other] = [one, other].map(|bytes| {
            let word = model::number(bytes).unwrap_or(0);
            i128::from(word & !sign) * if word & sign == 0 { 1 } else { -1 }
        });
        (self.class == Class::Float).then_some(one.abs_diff(other) as u64)
    }

    /// Two numbers that are not the same.
    pub fn samples(self, both: [&[u8]; 2]) -> [Sample; 2] {
        let is_nan = |bytes| matches!(self.read(bytes), Number::Real(real) if real.is_nan());
        let shows_bits = both.into_iter().all(is_nan);
        both.map(|bytes| Sample {
            element: self,
            bits: model::number(bytes).unwrap_or(0),
            shows_bits,
        })
    }

    /// With no more digits than the type has.
    pub fn show(self, number: Number) -> String {
        match number {
            Number::Whole(whole) => whole.to_string(),
            Number::Real(real) if self.size == 8 => format!("{real:?}"),
            Number::Real(real) => format!("{:?}", real as f32),
        }
    }

    /// One value: a number, or a vector's numbers in parentheses.
    pub fn show_value(self, bytes: &[u8]) -> String {
        let lanes = bytes.chunks_exact(self.size).take(self.lanes[0]);
        let lanes: Vec<_> = lanes.map(|lane| self.show(self.read(lane))).collect();
        if let [only] = &lanes[..] { only.clone() } else { format!("({})", lanes.join(", ")) }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = self.size.ilog2() as usize;
        out.write_str(match self.class {
            Class::Signed => Self::NAMES[2 * step],
            Class::Unsigned => Self::NAMES[2 * step + 1],
            Class::Float => Self::NAMES[7 + step],
        })?;
        if self.lanes[0] > 1 { write!(out, "{}", self.lanes[0]) } else { Ok(()) }
    }
}

impl std::str::FromStr for Element {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let array = text.strip_suffix(']').and_then(|it| it.split_once('['));
        let packed = array.and_then(|(name, lanes)| {
            let lanes = lanes.parse().ok().filter(|it| (1..=16).contains(it))?;
            Some(Self::parse(name).filter(|it| it.lanes[0] == 1)?.packed(lanes))
        });
        packed.or_else(|| Self::parse(text)).ok_or_else(|| {
            format!("{text:?} is no number type of OpenCL C, such as int, uchar or float4")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Element;

    #[test]
    fn types_are_read_through_their_qualifiers() {
        let types = [
            "__global const float4 *restrict",
            "unsigned int*",
            "half",
            "volatile global atomic_long *",
            "uchar3",
        ];
        assert_eq!(
            types.map(|ty| Element::parse(ty).unwrap().to_string()),
            ["float4", "uint", "half", "long", "uchar3"]
        );
        assert_eq!(["global real *", "", "float17"].map(Element::parse), [None; 3]);
        let half = Element::parse("half").unwrap();
        assert_eq!(half.show(half.read(&[0, 0xBE])), "-1.5");
    }
}
