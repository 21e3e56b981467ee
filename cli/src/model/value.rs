//! An argument or a result, decoded.

use super::Object;
use std::borrow::Cow;

/// An argument or a result, decoded.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// A null pointer or handle.
    Null,
    /// An output that the call did not write.
    Unwritten,
    /// A pointer to memory that could not be read for the stated length.
    Unreadable(u64),
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    /// A pointer, or a handle that no call handed out.
    Address(u64),
    /// An enumerated value, flags or an error code.
    Name(Cow<'static, str>),
    Object(Object),
    /// The application's or the driver's text, which need not be UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    List(Vec<Value<'a>>),
    /// A structure or a property list.
    Fields(Vec<(Cow<'static, str>, Value<'a>)>),
}

impl Value<'_> {
    /// A member of a structure.
    pub fn member(&self, name: &str) -> Option<&Self> {
        let Self::Fields(fields) = self else { return None };
        fields.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}
