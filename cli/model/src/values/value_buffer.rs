//! Stores copies of many values contiguously, without an allocation for each.

use super::value::{Fields, Value, ValueVisitor, Visit, scalar};
use crate::Object;
use collector::api::Type;
use std::ops::Range;

/// What a token's `word` means. Most variants match the [`Value`] variants of the same name.
#[derive(Clone, Copy)]
enum TokenKind {
    Null,
    Unwritten,
    Unreadable,
    Bool,
    Int,
    Uint,
    Float,
    Address,
    Object(Type),
    /// `word` is a position in `names`.
    Name,
    /// `word` is a position in `bytes`.
    Text,
    Bytes,
    /// `word` is the position after the list's last item.
    List,
    /// Like `List`, with a `Key` before each value.
    Fields,
    /// `word` is a position in `keys`.
    Key,
}

/// This is a struct and not an enum with data, so that the compiler builds it in registers.
#[derive(Clone, Copy)]
struct Token {
    kind: TokenKind,
    /// The length of text or bytes. The limit on a record's length keeps it within 32 bits.
    length: u32,
    word: u64,
}

/// A buffer of values. To add a value, visit it with the buffer.
#[derive(Default)]
pub struct ValueBuffer {
    tokens: Vec<Token>,
    bytes: Vec<u8>,
    names: Vec<Value<'static>>,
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
        self.names.clear();
        self.keys.clear();
    }

    #[inline(always)]
    pub fn values(&self, mut within: Range<usize>) -> impl Iterator<Item = Stored<'_>> {
        std::iter::from_fn(move || {
            let position = within.next()?;
            if let Token { kind: TokenKind::List | TokenKind::Fields, word: end, .. } =
                self.tokens[position]
            {
                within.start = end as usize;
            }
            Some(Stored(self, position))
        })
    }

    #[inline(always)]
    fn push(&mut self, kind: TokenKind, word: u64, length: usize) {
        self.tokens.push(Token { kind, length: length as u32, word });
    }

    #[inline]
    fn keep(&mut self, kind: TokenKind, bytes: &[u8]) {
        self.push(kind, self.bytes.len() as u64, bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    fn enclose(&mut self, kind: TokenKind, items: impl FnOnce(&mut Self)) {
        let start = self.end();
        self.push(kind, 0, 0);
        items(self);
        self.tokens[start].word = self.end() as u64;
    }
}

impl<'a> ValueVisitor<'a> for ValueBuffer {
    type Output = ();

    #[inline(always)]
    fn scalar(&mut self, value: &Value<'a>) {
        let (kind, word) = match *value {
            Value::Text(text) => return self.keep(TokenKind::Text, text),
            Value::Bytes(bytes) => return self.keep(TokenKind::Bytes, bytes),
            Value::Null | Value::List(_) | Value::Fields(_) => (TokenKind::Null, 0),
            Value::Unwritten => (TokenKind::Unwritten, 0),
            Value::Unreadable(address) => (TokenKind::Unreadable, address),
            Value::Bool(truth) => (TokenKind::Bool, truth.into()),
            Value::Int(number) => (TokenKind::Int, number as u64),
            Value::Uint(number) => (TokenKind::Uint, number),
            Value::Float(number) => (TokenKind::Float, number.to_bits()),
            Value::Address(address) => (TokenKind::Address, address),
            Value::Object(object) => (TokenKind::Object(object.kind), object.number),
            Value::Name(ref name) => {
                self.names.push(Value::Name(name.clone()));
                (TokenKind::Name, self.names.len() as u64 - 1)
            }
        };
        self.push(kind, word, 0);
    }

    fn list(&mut self, items: impl Iterator<Item: Visit<'a>>) {
        self.enclose(TokenKind::List, |buffer| items.for_each(|item| item.visit(buffer)));
    }

    fn fields(&mut self, all: impl Fields<'a>) {
        self.enclose(TokenKind::Fields, |buffer| {
            for (name, value) in all {
                buffer.push(TokenKind::Key, buffer.keys.len() as u64, name.as_ref().len());
                buffer.keys += name.as_ref();
                value.visit(buffer);
            }
        });
    }
}

impl Token {
    fn span(self) -> Range<usize> {
        self.word as usize..self.word as usize + self.length as usize
    }
}

impl<'a> Visit<'a> for Stored<'a> {
    #[inline]
    fn visit<V: ValueVisitor<'a>>(&self, to: &mut V) -> V::Output {
        let Self(buffer, position) = *self;
        let token @ Token { kind, word, .. } = buffer.tokens[position];
        let parts = || buffer.values(position + 1..word as usize);
        match kind {
            TokenKind::Null | TokenKind::Key => scalar(Value::Null, to),
            TokenKind::Unwritten => scalar(Value::Unwritten, to),
            TokenKind::Unreadable => scalar(Value::Unreadable(word), to),
            TokenKind::Bool => scalar(Value::Bool(word == 1), to),
            TokenKind::Int => scalar(Value::Int(word as i64), to),
            TokenKind::Uint => scalar(Value::Uint(word), to),
            TokenKind::Float => scalar(Value::Float(f64::from_bits(word)), to),
            TokenKind::Address => scalar(Value::Address(word), to),
            TokenKind::Object(kind) => scalar(Value::Object(Object { kind, number: word }), to),
            TokenKind::Name => to.scalar(&buffer.names[word as usize]),
            TokenKind::Text => scalar(Value::Text(&buffer.bytes[token.span()]), to),
            TokenKind::Bytes => scalar(Value::Bytes(&buffer.bytes[token.span()]), to),
            TokenKind::List => to.list(parts()),
            TokenKind::Fields => {
                let mut parts = parts();
                to.fields(std::iter::from_fn(|| {
                    Some((&buffer.keys[buffer.tokens[parts.next()?.1].span()], parts.next()?))
                }))
            }
        }
    }
}
