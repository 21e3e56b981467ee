//! Function signatures as a trace carries them, so that reading never depends on today's table.

use super::wire;
use crate::api::{self, Encoding, Function, Length, Returns};
use serde::{Deserialize, Serialize};

/// How one function's records are laid out, and what their fields mean.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The function's name.
    pub name: String,
    /// The OpenCL version (`1.2`) or the extension that defines it.
    pub origin: String,
    /// Whether it reports an error code, as its result or through `errcode_ret`.
    pub has_status: bool,
    /// The type of the handle or address that it returns.
    pub result: Option<String>,
    /// Its parameters, in order.
    pub params: Vec<Parameter>,
}

/// One parameter of a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name in the specification.
    pub name: String,
    /// How it is stored.
    pub layout: Layout,
    /// The type of the value, or of each element that it points to.
    pub ty: String,
    /// What the call does with it; empty for nothing of note.
    pub role: String,
}

/// How a parameter is stored. The order is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// A number, in the entry.
    Value,
    /// A block that holds one element, in the entry.
    Item,
    /// A block of elements, in the entry.
    Array,
    /// A list of blocks, in the entry.
    List,
    /// Whether it was given, in the entry; a block that holds one element, in the exit.
    OutItem,
    /// Whether it was given, in the entry; a block of elements, in the exit.
    OutArray,
    /// Whether it was given, in the entry. Its value is the call's status.
    ErrorCode,
}

impl From<Encoding> for Layout {
    fn from(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Value => Self::Value,
            Encoding::Input(Length::One) => Self::Item,
            Encoding::Input(_) | Encoding::Text | Encoding::Properties => Self::Array,
            Encoding::Texts { .. } | Encoding::Blocks { .. } => Self::List,
            Encoding::Output(Length::One) => Self::OutItem,
            Encoding::Output(_) | Encoding::Statuses(_) | Encoding::Filled { .. } => Self::OutArray,
            Encoding::ErrorCode => Self::ErrorCode,
        }
    }
}

impl From<&Function> for Signature {
    fn from(function: &Function) -> Self {
        let params: Vec<Parameter> = (function.params.iter())
            .map(|param| Parameter {
                name: param.name.into(),
                layout: param.kind.encoding.into(),
                ty: param.kind.ty.into(),
                role: param.kind.role.into(),
            })
            .collect();
        let (major, minor) = function.origin.exported.unwrap_or_default();
        Self {
            name: function.name.into(),
            origin: function.origin.extension.map_or(format!("{major}.{minor}"), Into::into),
            has_status: function.returns == Returns::Status
                || params.iter().any(|param| param.layout == Layout::ErrorCode),
            result: match function.returns {
                Returns::Value(ty) => Some(ty.into()),
                Returns::Nothing | Returns::Status => None,
            },
            params,
        }
    }
}

impl Signature {
    /// False for a function of which only the name, the times and the place were recorded.
    pub fn is_known(&self) -> bool {
        self.origin != UNKNOWN
    }

    /// The position of the parameter of this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }
}

/// How many spare positions a table ends with. A process gives them to the functions that it calls
/// and the API table lacks, and names each in a metadata record.
pub const UNKNOWN_FUNCTIONS: usize = 128;

/// The origin of such a function.
const UNKNOWN: &str = "unknown";

/// The signatures of this release's table.
pub fn current() -> Vec<Signature> {
    let spare = Signature {
        name: "(unknown function)".into(),
        origin: UNKNOWN.into(),
        has_status: false,
        result: None,
        params: Vec::new(),
    };
    let scratch = std::iter::repeat_n(spare, UNKNOWN_FUNCTIONS);
    api::FUNCTIONS.iter().map(Signature::from).chain(scratch).collect()
}

/// The number by which frames name a table.
pub fn checksum(table: &[Signature]) -> u32 {
    crc32fast::hash(&wire::encode(&table))
}
