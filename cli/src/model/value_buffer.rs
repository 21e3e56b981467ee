//! Holds copies of many values end to end, with no allocation for any one of them.

use super::value::{Fields, Value, ValueVisitor, Visit, scalar};
use std::ops::Range;

enum Token {
    Scalar(Value<'static>),
    Text(Range<usize>),
    Bytes(Range<usize>),
    /// With the position after its last item.
    List(usize),
    /// The same. A `Key` comes before each value.
    Fields(usize),
    Key(Range<usize>),
}

/// Visiting a value with it adds that value.
#[derive(Default)]
pub struct ValueBuffer {
    tokens: Vec<Token>,
    bytes: Vec<u8>,
    keys: String,
}

/// A value in a [`ValueBuffer`].
#[derive(Clone, Copy)]
pub struct Stored<'a>(&'a ValueBuffer, usize);

impl ValueBuffer {
    /// Where the next value goes.
    pub fn end(&self) -> usize {
        self.tokens.len()
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.tokens[..]) + self.bytes.len() + self.keys.len()
    }

    pub fn clear(&mut self) {
        self.tokens.clear();
        self.bytes.clear();
        self.keys.clear();
    }

    #[inline(always)]
    pub fn values(&self, mut within: Range<usize>) -> impl Iterator<Item = Stored<'_>> {
        std::iter::from_fn(move || {
            let position = within.next()?;
            if let Token::List(end) | Token::Fields(end) = self.tokens[position] {
                within.start = end;
            }
            Some(Stored(self, position))
        })
    }

    fn keep(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }
}

impl<'a> ValueVisitor<'a> for ValueBuffer {
    type Output = ();

    #[inline(always)]
    fn scalar(&mut self, value: &Value<'a>) {
        let token = match *value {
            Value::Text(text) => Token::Text(self.keep(text)),
            Value::Bytes(bytes) => Token::Bytes(self.keep(bytes)),
            Value::Null | Value::List(_) | Value::Fields(_) => Token::Scalar(Value::Null),
            Value::Unwritten => Token::Scalar(Value::Unwritten),
            Value::Unreadable(address) => Token::Scalar(Value::Unreadable(address)),
            Value::Bool(truth) => Token::Scalar(Value::Bool(truth)),
            Value::Int(number) => Token::Scalar(Value::Int(number)),
            Value::Uint(number) => Token::Scalar(Value::Uint(number)),
            Value::Float(number) => Token::Scalar(Value::Float(number)),
            Value::Address(address) => Token::Scalar(Value::Address(address)),
            Value::Name(ref name) => Token::Scalar(Value::Name(name.clone())),
            Value::Object(object) => Token::Scalar(Value::Object(object)),
        };
        self.tokens.push(token);
    }

    fn list(&mut self, items: impl Iterator<Item: Visit<'a>>) {
        let start = self.end();
        self.tokens.push(Token::List(start));
        items.for_each(|item| item.visit(self));
        self.tokens[start] = Token::List(self.end());
    }

    fn fields(&mut self, all: impl Fields<'a>) {
        let start = self.end();
        self.tokens.push(Token::Fields(start));
        for (name, value) in all {
            self.tokens.push(Token::Key(self.keys.len()..self.keys.len() + name.as_ref().len()));
            self.keys += name.as_ref();
            value.visit(self);
        }
        self.tokens[start] = Token::Fields(self.end());
    }
}

impl<'a> Visit<'a> for Stored<'a> {
    #[inline]
    fn visit<V: ValueVisitor<'a>>(&self, visitor: &mut V) -> V::Output {
        let Self(buffer, position) = *self;
        match &buffer.tokens[position] {
            Token::Scalar(value) => visitor.scalar(value),
            Token::Text(text) => scalar(Value::Text(&buffer.bytes[text.clone()]), visitor),
            Token::Bytes(bytes) => scalar(Value::Bytes(&buffer.bytes[bytes.clone()]), visitor),
            Token::List(end) => visitor.list(buffer.values(position + 1..*end)),
            Token::Fields(end) => {
                let mut parts = buffer.values(position + 1..*end);
                visitor.fields(std::iter::from_fn(|| {
                    let Token::Key(key) = &buffer.tokens[parts.next()?.1] else { return None };
                    Some((&buffer.keys[key.clone()], parts.next()?))
                }))
            }
            Token::Key(_) => unreachable!("a key is read with its fields"),
        }
    }
}
