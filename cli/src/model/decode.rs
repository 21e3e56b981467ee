//! Gives recorded bytes their meaning, by the name of their type. A type that this release does not
//! know is shown as it was recorded.

use super::objects::Objects;
use super::{Object, Value, names};
use collector::api::Type;
use collector::api::{properties, version_text};
use collector::read::Field;
use std::borrow::Cow;

/// The members of a structure: name, type and offset.
type Members = &'static [(&'static str, &'static str, usize)];

#[rustfmt::skip]
const STRUCTURES: &[(&str, usize, Members)] = &[
    ("buffer_region", 16, &[("origin", "size", 0), ("size", "size", 8)]),
    ("image_format", 8, &[("image_channel_order", "enum", 0), ("image_channel_data_type", "enum", 4)]),
    ("image_desc", 72, &[
        ("image_type", "enum", 0), ("image_width", "size", 8), ("image_height", "size", 16),
        ("image_depth", "size", 24), ("image_array_size", "size", 32),
        ("image_row_pitch", "size", 40), ("image_slice_pitch", "size", 48),
        ("num_mip_levels", "uint", 56), ("num_samples", "uint", 60), ("mem_object", "mem", 64),
    ]),
    ("name_version", 68, &[("version", "version", 0), ("name", "name", 4)]),
    ("dispatch_config", 72, &[
        ("command", "mutable_command", 0), ("num_args", "uint", 8), ("num_svm_args", "uint", 12),
        ("num_exec_infos", "uint", 16), ("work_dim", "uint", 20), ("arg_list", "pointer", 24),
        ("arg_svm_list", "pointer", 32), ("exec_info_list", "pointer", 40),
        ("global_work_offset", "pointer", 48), ("global_work_size", "pointer", 56),
        ("local_work_size", "pointer", 64),
    ]),
];

/// The 64-bit words in a field.
#[inline]
pub fn words(field: Field<'_>) -> impl Iterator<Item = u64> {
    let (single, block) = match field {
        Field::Value(word) => (Some(word), &[][..]),
        Field::Block(bytes) => (None, bytes),
        _ => (None, &[][..]),
    };
    single.into_iter().chain(block.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
}

/// The first of them.
#[inline(always)]
pub fn word(field: Field<'_>) -> Option<u64> {
    match field {
        Field::Value(word) => Some(word),
        Field::Block(bytes) => bytes.first_chunk().copied().map(u64::from_le_bytes),
        _ => None,
    }
}

/// Decodes the fields of one call.
#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    pub objects: &'a Objects,
    /// Whether the call handed the handles out, rather than took them.
    pub is_output: bool,
}

impl Decoder<'_> {
    /// `single` says that a block holds one element, not an array.
    pub fn field<'b>(self, field: Field<'b>, ty: &str, single: bool) -> Value<'b> {
        match field {
            Field::Null => Value::Null,
            Field::Unwritten => Value::Unwritten,
            Field::Unreadable(address) => Value::Unreadable(address),
            Field::Value(word) => self.scalar(word, ty),
            Field::Block(bytes) => self.block(bytes, ty, single),
            Field::List(blocks) => {
                Value::List(blocks.map(|item| self.field(item, ty, true)).collect())
            }
        }
    }

    /// The value that belongs to a query.
    pub fn answer<'b>(self, field: Field<'b>, ty: &str) -> Value<'b> {
        match (field, ty.strip_prefix('[').and_then(|ty| ty.strip_suffix(']'))) {
            (Field::Block(bytes), Some("char")) => Value::Text(up_to_nul(bytes)),
            (_, Some(element)) => self.field(field, element, false),
            (_, None) => self.field(field, ty, true),
        }
    }

    pub fn scalar(self, word: u64, ty: &str) -> Value<'static> {
        let name = |text: String| Value::Name(text.into());
        match ty {
            "size" | "uint" | "ulong" => Value::Uint(word),
            "int" => Value::Int((word as i32).into()),
            "bool" if word <= 1 => Value::Bool(word == 1),
            "enum" | "wide_enum" => Value::Name(names::enumerated(word)),
            "status" => Value::Name(names::status(word as i32)),
            "version" => name(version_text(word as u32)),
            "gl_enum" | "bits" => name(format!("{word:#x}")),
            "pointer" | "callback" | "allocation" | "mapping" | "entry_point" => address(word),
            _ if Type::of_object(ty).is_some() => {
                self.object(word).map_or(address(word), Value::Object)
            }
            _ => (names::flags(ty, word).or_else(|| names::choice(ty, word as i32)))
                .map_or(Value::Uint(word), Value::Name),
        }
    }

    fn object(self, handle: u64) -> Option<Object> {
        if self.is_output { self.objects.returned(handle) } else { self.objects.given(handle) }
    }

    fn block<'b>(self, bytes: &'b [u8], ty: &str, single: bool) -> Value<'b> {
        match (ty, size_of(ty)) {
            ("char", _) => Value::Text(bytes),
            ("property", _) => self.properties(bytes),
            ("kernel_arg", _) => {
                kernel_argument(self.objects, bytes).map_or(Value::Bytes(bytes), Value::Object)
            }
            (_, Some(size)) if single && bytes.len() == size => self.element(bytes, ty),
            (_, Some(size)) if !single && bytes.len().is_multiple_of(size) => {
                Value::List(bytes.chunks(size).map(|item| self.element(item, ty)).collect())
            }
            _ => Value::Bytes(bytes),
        }
    }

    /// `bytes` start with an element of `ty`.
    fn element<'b>(self, bytes: &'b [u8], ty: &str) -> Value<'b> {
        if let Some((.., members)) = STRUCTURES.iter().find(|(name, ..)| *name == ty) {
            let member = |&(name, ty, at): &(&'static str, _, usize)| {
                (Cow::from(name), self.element(&bytes[at..], ty))
            };
            return Value::Fields(members.iter().map(member).collect());
        }
        let Some(size) = size_of(ty) else { return Value::Text(up_to_nul(bytes)) };
        self.scalar(number(&bytes[..size]).unwrap_or(0), ty)
    }

    fn properties(self, bytes: &[u8]) -> Value<'static> {
        let (mut words, mut fields) = (words(Field::Block(bytes)), Vec::new());
        while let Some(key) = words.next().filter(|&key| key != 0) {
            let ty = names::key(key).map(|(_, ty)| ty.trim_matches(['[', ']']));
            let decode = |word| self.scalar(word, ty.filter(|ty| !ty.is_empty()).unwrap_or("bits"));
            let value = match properties::terminator(key) {
                Some(end) => {
                    Value::List(words.by_ref().take_while(|&w| w != end).map(decode).collect())
                }
                None => words.next().map_or(Value::Null, decode),
            };
            fields.push((names::enumerated(key), value));
        }
        Value::Fields(fields)
    }
}

fn address(word: u64) -> Value<'static> {
    if word == 0 { Value::Null } else { Value::Address(word) }
}

/// The object that the value of a kernel's argument is a handle of.
#[inline]
pub fn kernel_argument(objects: &Objects, bytes: &[u8]) -> Option<Object> {
    let object = objects.given(u64::from_le_bytes(bytes.try_into().ok()?))?;
    let can_be_passed = matches!(object.kind, Type::Sampler | Type::Queue | Type::Accelerator);
    (can_be_passed || object.kind.is_memory()).then_some(object)
}

/// The unsigned number in up to 8 bytes.
pub fn number(bytes: &[u8]) -> Option<u64> {
    (1..=8)
        .contains(&bytes.len())
        .then(|| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
}

pub fn up_to_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// None for a type that is shown as bytes.
pub fn size_of(ty: &str) -> Option<usize> {
    match ty {
        "int" | "uint" | "bool" | "enum" | "gl_enum" | "status" | "version" => Some(4),
        "size" | "ulong" | "pointer" | "bits" | "wide_enum" => Some(8),
        _ if Type::of_object(ty).is_some() || names::flags(ty, 0).is_some() => Some(8),
        _ if names::choice(ty, 0).is_some() => Some(4),
        _ => STRUCTURES.iter().find(|(name, ..)| *name == ty).map(|(_, size, _)| *size),
    }
}
