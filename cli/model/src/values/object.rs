//! The identity of an OpenCL object, as in `buffer#3`.

use collector::api::Type;
use std::fmt;
use terminal::append::Append;

/// One object of one process: the `number`th of its kind there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Object {
    pub kind: Type,
    pub number: u64,
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}#{}", self.kind.name(), self.number)
    }
}

impl std::str::FromStr for Object {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let parse = |(kind, number): (&str, &str)| {
            Some(Self { kind: Type::of_object(kind)?, number: number.parse().ok()? })
        };
        text.split_once('#').and_then(parse).ok_or(())
    }
}

impl serde::Serialize for Object {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Object {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        let parse = |(kind, number): (&str, &str)| {
            Some(Self { kind: Type::named(kind), number: number.parse().ok()? })
        };
        text.split_once('#')
            .and_then(parse)
            .ok_or_else(|| serde::de::Error::custom("it is no object"))
    }
}

impl Object {
    /// Appends it as `buffer#3`, without the cost of `std::fmt`.
    #[inline]
    pub fn append_to(self, out: &mut Vec<u8>) -> &mut Vec<u8> {
        out.text(self.kind.name()).text("#").integer(self.number)
    }
}
