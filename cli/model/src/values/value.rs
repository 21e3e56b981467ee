//! An argument or a result, decoded: as a tree, or part by part through a [`ValueVisitor`].

use crate::{Object, Time};
use std::borrow::Cow;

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
    /// A pointer, or a handle that no recorded call returned.
    Address(u64),
    /// An enumerated value, flags or an error code. It never needs escaping.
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

/// Receives a value part by part, so that it can be written without building a tree.
pub trait ValueVisitor<'a> {
    type Output;

    /// Any value but a list or fields.
    fn scalar(&mut self, value: &Value<'a>) -> Self::Output;
    fn list(&mut self, items: impl Iterator<Item: Visit<'a>>) -> Self::Output;
    fn fields(&mut self, all: impl Fields<'a>) -> Self::Output;

    /// The arguments of a call, by the names of its parameters.
    fn arguments(&mut self, all: impl Fields<'a>) -> Self::Output {
        self.fields(all)
    }
}

/// Values, each with its name.
pub trait Fields<'a>: Iterator<Item = (Self::Name, Self::Value)> {
    type Name: AsRef<str>;
    type Value: Visit<'a>;
}

impl<'a, N: AsRef<str>, V: Visit<'a>, I: Iterator<Item = (N, V)>> Fields<'a> for I {
    type Name = N;
    type Value = V;
}

/// Something that can be passed to a [`ValueVisitor`].
pub trait Visit<'a> {
    fn visit<V: ValueVisitor<'a>>(&self, visitor: &mut V) -> V::Output;

    fn to_value(&self) -> Value<'a> {
        self.visit(&mut Tree)
    }
}

struct Tree;

impl<'a> ValueVisitor<'a> for Tree {
    type Output = Value<'a>;

    fn scalar(&mut self, value: &Value<'a>) -> Value<'a> {
        value.clone()
    }

    fn list(&mut self, items: impl Iterator<Item: Visit<'a>>) -> Value<'a> {
        Value::List(items.map(|item| item.to_value()).collect())
    }

    fn fields(&mut self, all: impl Fields<'a>) -> Value<'a> {
        Value::Fields(
            all.map(|(name, it)| (name.as_ref().to_owned().into(), it.to_value())).collect(),
        )
    }
}

/// A list of what a function yields.
pub struct ListOf<F>(pub F);

/// An object of the names and values that a function yields.
pub struct FieldsOf<F>(pub F);

macro_rules! visit {
    ($([$($generics:tt)*] $ty:ty: |$it:ident, $visitor:ident| $body:expr;)*) => {$(
        impl<'a, $($generics)*> Visit<'a> for $ty {
            #[inline(always)]
            fn visit<V: ValueVisitor<'a>>(&self, $visitor: &mut V) -> V::Output {
                let $it = self;
                $body
            }
        }
    )*};
}

visit! {
    [] Value<'a>: |value, to| match value {
        Value::List(items) => to.list(items.iter()),
        Value::Fields(fields) => to.fields(fields.iter().map(|(name, field)| (name, field))),
        scalar => to.scalar(scalar),
    };
    [] u64: |number, to| scalar(Value::Uint(*number), to);
    [] u32: |number, to| scalar(Value::Uint((*number).into()), to);
    [] usize: |number, to| scalar(Value::Uint(*number as u64), to);
    [] i32: |number, to| scalar(Value::Int((*number).into()), to);
    [] f64: |number, to| scalar(Value::Float(*number), to);
    [] Time: |time, to| scalar(Value::Uint(time.0), to);
    [] Object: |object, to| scalar(Value::Object(*object), to);
    [] &'a str: |text, to| scalar(Value::Text(text.as_bytes()), to);
    [T: Visit<'a>] &T: |it, to| T::visit(it, to);
    [T: Visit<'a>] Option<T>: |it, to| match it {
        Some(it) => it.visit(to),
        None => scalar(Value::Null, to),
    };
    [F: Fn() -> I, I: Iterator<Item: Visit<'a>>] ListOf<F>: |it, to| to.list(it.0());
    [F: Fn() -> I, I: Fields<'a>] FieldsOf<F>: |it, to| to.fields(it.0());
}

/// Visits a scalar that owns no memory, and skips the call to its destructor for speed.
#[inline(always)]
pub(crate) fn scalar<'a, V: ValueVisitor<'a>>(value: Value<'a>, visitor: &mut V) -> V::Output {
    visitor.scalar(&std::mem::ManuallyDrop::new(value))
}
