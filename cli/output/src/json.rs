//! Writes values and records as JSON.

use crate::schema::{Column, FieldWriter, Record};
use model::{Fields, Value, ValueVisitor, Visit};
use terminal::append::{self, Append};

/// Appends JSON to a buffer.
pub struct Json<'o> {
    pub out: &'o mut Vec<u8>,
    /// If the whole value is a string, write it without quotes and escapes, as in a table's cell.
    is_bare: bool,
    /// Write all text as hexadecimal. JSON cannot hold invalid UTF-8, so a value that has some is
    /// repeated in this form under a second key.
    is_hex: bool,
    has_invalid_text: bool,
}

impl<'o> Json<'o> {
    #[inline]
    pub fn new(out: &'o mut Vec<u8>) -> Self {
        Self { out, is_bare: false, is_hex: false, has_invalid_text: false }
    }

    /// Appends a string as it is, and any other value as JSON. Returns whether it has text that is
    /// not UTF-8.
    #[inline(always)]
    pub fn bare<'a>(out: &'o mut Vec<u8>, value: &impl Visit<'a>, is_hex: bool) -> bool {
        let mut json = Self { out, is_bare: true, is_hex, has_invalid_text: false };
        value.visit(&mut json);
        json.has_invalid_text
    }

    #[inline]
    pub fn record(&mut self, record: &impl Record) {
        self.object(|json| record.fields(json));
    }

    #[inline]
    pub fn object(&mut self, entries: impl FnOnce(&mut Self)) {
        self.enclose(b"{}", entries);
    }

    /// Each item is followed by a comma, and the bracket replaces the last one.
    #[inline(always)]
    fn enclose(&mut self, brackets: &[u8; 2], items: impl FnOnce(&mut Self)) {
        self.is_bare = false;
        self.out.push(brackets[0]);
        items(self);
        self.out.pop_if(|last| *last == b',');
        self.out.push(brackets[1]);
    }

    /// Adds an entry to an object. The key must need no escaping, and `value` writes the value.
    #[inline(always)]
    pub fn entry_with(&mut self, key: &'static str, value: impl FnOnce(&mut Self)) {
        self.out.text("\"").text(key).text("\":");
        value(self);
        self.out.push(b',');
    }

    /// Adds an entry with any key, and a second one with the suffix `_hex` if the value has invalid UTF-8.
    #[inline]
    pub fn entry<'a>(&mut self, key: &str, value: &impl Visit<'a>) {
        self.plain_entry(key, value);
        if self.has_invalid_text {
            self.hex_entry(key, value);
        }
    }

    #[inline(always)]
    fn plain_entry<'a>(&mut self, key: &str, value: &impl Visit<'a>) {
        self.string(key.as_bytes());
        self.out.push(b':');
        value.visit(self);
        self.out.push(b',');
    }

    #[cold]
    fn hex_entry<'a>(&mut self, key: &str, value: &impl Visit<'a>) {
        self.is_hex = true;
        self.plain_entry(&format!("{key}_hex"), value);
        (self.is_hex, self.has_invalid_text) = (false, false);
    }

    #[inline(always)]
    fn quote(&mut self, write: impl FnOnce(&mut Vec<u8>) -> &mut Vec<u8>) {
        match self.is_bare {
            true => _ = write(self.out),
            false => _ = write(self.out.text("\"")).text("\""),
        }
    }

    #[inline]
    fn string(&mut self, text: &[u8]) {
        if !append::is_plain(text) {
            return self.escaped(text);
        }
        self.quote(|out| {
            out.extend_from_slice(text);
            out
        });
    }

    #[inline(never)]
    fn escaped(&mut self, text: &[u8]) {
        let text = String::from_utf8_lossy(text);
        self.has_invalid_text |= matches!(text, std::borrow::Cow::Owned(_));
        match self.is_bare {
            true => _ = self.out.text(&text),
            false => _ = serde_json::to_writer(&mut *self.out, &text),
        }
    }

    /// Writes the less common kinds of value.
    #[inline(never)]
    fn other(&mut self, value: &Value) {
        match *value {
            Value::Unreadable(at) => {
                _ = self.out.text("{\"unreadable\":\"").address(at).text("\"}")
            }
            Value::Bool(truth) => _ = self.out.text(if truth { "true" } else { "false" }),
            Value::Int(number) => _ = self.out.integer(number),
            Value::Float(it) if it.is_finite() => _ = serde_json::to_writer(&mut *self.out, &it),
            Value::Float(number) => self.quote(|out| out.text(&number.to_string())),
            Value::Text(bytes) | Value::Bytes(bytes) => self.quote(|out| out.hex(bytes)),
            _ => _ = self.out.text("null"),
        }
    }
}

impl<'a> ValueVisitor<'a> for Json<'_> {
    type Output = ();

    #[inline(always)]
    fn scalar(&mut self, value: &Value<'a>) {
        match *value {
            Value::Null => _ = self.out.text("null"),
            Value::Uint(number) => _ = self.out.integer(number),
            Value::Address(address) => self.quote(|out| out.address(address)),
            Value::Name(ref name) => self.quote(|out| out.text(name)),
            Value::Object(object) => self.quote(|out| object.append_to(out)),
            Value::Text(text) if !self.is_hex => self.string(text),
            _ => self.other(value),
        }
    }

    fn list(&mut self, items: impl Iterator<Item: Visit<'a>>) {
        self.enclose(b"[]", |json| {
            for item in items {
                item.visit(json);
                json.out.push(b',');
            }
        });
    }

    fn fields(&mut self, all: impl Fields<'a>) {
        self.object(|json| all.for_each(|(key, value)| json.plain_entry(key.as_ref(), &value)));
    }

    #[inline]
    fn arguments(&mut self, all: impl Fields<'a>) {
        self.object(|json| all.for_each(|(key, value)| json.entry(key.as_ref(), &value)));
    }
}

impl FieldWriter for Json<'_> {
    #[inline(always)]
    fn field<'a>(&mut self, column: Column, value: impl Visit<'a>) {
        self.entry_with(
            column.name(),
            #[inline(always)]
            |json| value.visit(json),
        );
        if self.has_invalid_text {
            self.hex_entry(column.name(), &value);
        }
    }
}

/// A value's primitive type, for the formats that have typed columns.
pub enum Primitive {
    Null,
    Natural(u64),
    Negative(i64),
    Real(f64),
    Other,
}

impl Primitive {
    #[inline(always)]
    pub fn of<'a>(value: &impl Visit<'a>) -> Self {
        value.visit(&mut Self::Other)
    }
}

impl<'a> ValueVisitor<'a> for Primitive {
    type Output = Self;

    #[inline(always)]
    fn scalar(&mut self, value: &Value<'a>) -> Self {
        match *value {
            Value::Null | Value::Unwritten => Self::Null,
            Value::Uint(number) => Self::Natural(number),
            Value::Int(number) => number.try_into().map_or(Self::Negative(number), Self::Natural),
            Value::Float(number) => Self::Real(number),
            _ => Self::Other,
        }
    }

    fn list(&mut self, _: impl Iterator<Item: Visit<'a>>) -> Self {
        Self::Other
    }

    fn fields(&mut self, _: impl Fields<'a>) -> Self {
        Self::Other
    }
}

/// Parses what `write` writes into a tree, for the small documents that are built with `serde_json`.
pub fn to_tree(write: impl FnOnce(&mut Json)) -> serde_json::Value {
    let mut out = Vec::new();
    write(&mut Json::new(&mut out));
    serde_json::from_slice(&out).expect("it is JSON")
}

pub fn value_tree(value: &Value) -> serde_json::Value {
    to_tree(|json| value.visit(json))
}
