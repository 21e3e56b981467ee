//! Decodes recorded bytes by their type. A type that this release does not know is shown as raw bytes.

pub use kernel::words::{number, up_to_nul, word, words};

use super::objects::Objects;
use super::value::{Value, ValueVisitor, Visit, scalar};
use crate::Object;
use crate::names::{self, Members};
use Decoding::*;
use collector::api::{Type, properties, version_text};
use collector::read::Field;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// How the values of a type are decoded. A number in a variant is the size of one value in bytes.
#[derive(Clone, Copy)]
pub enum Decoding {
    Uint(usize),
    Int,
    Bool,
    Enum(usize),
    Status,
    Version,
    Hex(usize),
    Address,
    Handle,
    Flags(Members),
    Choice(Members),
    /// With the name, the decoding and the offset of each member.
    Structure(usize, &'static [(&'static str, Decoding, usize)]),
    Text,
    /// Text that ends with NUL.
    CString,
    Properties,
    KernelArg,
    Bytes,
}

const SIZE: Decoding = Uint(8);

impl Decoding {
    #[rustfmt::skip]
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Size | Type::Ulong => SIZE,
            Type::Uint => Uint(4),
            Type::Int => Int,
            Type::Bool => Bool,
            Type::Enum => Enum(4),
            Type::ErrorValue => Status,
            Type::GlEnum | Type::Bits => Hex(ty.size()),
            Type::Pointer | Type::SharedPointer | Type::Callback | Type::Allocation | Type::Mapping
            | Type::EntryPoint => Address,
            Type::Char => Text,
            Type::Property => Properties,
            Type::KernelArg => KernelArg,
            Type::BufferRegion => Structure(ty.size(), &[("origin", SIZE, 0), ("size", SIZE, 8)]),
            Type::ImageFormat => Structure(ty.size(), &[
                ("image_channel_order", Enum(4), 0), ("image_channel_data_type", Enum(4), 4),
            ]),
            Type::ImageDesc => Structure(ty.size(), &[
                ("image_type", Enum(4), 0), ("image_width", SIZE, 8), ("image_height", SIZE, 16),
                ("image_depth", SIZE, 24), ("image_array_size", SIZE, 32),
                ("image_row_pitch", SIZE, 40), ("image_slice_pitch", SIZE, 48),
                ("num_mip_levels", Uint(4), 56), ("num_samples", Uint(4), 60),
                ("mem_object", Handle, 64),
            ]),
            Type::DispatchConfig => Structure(ty.size(), &[
                ("command", Handle, 0), ("num_args", Uint(4), 8), ("num_svm_args", Uint(4), 12),
                ("num_exec_infos", Uint(4), 16), ("work_dim", Uint(4), 20), ("arg_list", Address, 24),
                ("arg_svm_list", Address, 32), ("exec_info_list", Address, 40),
                ("global_work_offset", Address, 48), ("global_work_size", Address, 56),
                ("local_work_size", Address, 64),
            ]),
            _ if ty.is_object() => Handle,
            _ => Self::of_family(ty.name()).unwrap_or(Bytes),
        }
    }

    fn of_family(ty: &str) -> Option<Self> {
        names::flags_of(ty).map(Flags).or_else(|| names::choices_of(ty).map(Choice))
    }

    /// Looks a type up by name. The results of queries have some types that no parameter has.
    fn named(ty: &str) -> Self {
        match ty {
            "wide_enum" => Enum(8),
            "version" => Version,
            "name_version" => Structure(68, &[("version", Version, 0), ("name", CString, 4)]),
            _ => Self::of_family(ty).unwrap_or_else(|| Self::of(Type::named(ty))),
        }
    }

    /// The decoding of a query's result or a property's value, and whether that is a single element.
    pub fn of_key(key: u64) -> Option<(Self, bool)> {
        static KNOWN: LazyLock<FxHashMap<u64, (Decoding, bool)>> = LazyLock::new(|| {
            let decoding = |ty: &str| match ty.trim_matches(['[', ']']) {
                "char" => (CString, true),
                element => (Decoding::named(element), element == ty),
            };
            let typed = names::KEYS.iter().filter(|(.., ty)| !ty.is_empty());
            typed.map(|&(key, _, ty)| (key.into(), decoding(ty))).collect()
        });
        KNOWN.get(&key).copied()
    }

    fn size(self) -> Option<usize> {
        match self {
            Uint(size) | Enum(size) | Hex(size) | Structure(size, _) => Some(size),
            Int | Bool | Status | Version | Choice(_) => Some(4),
            Address | Handle | Flags(_) => Some(8),
            Text | CString | Properties | KernelArg | Bytes => None,
        }
    }
}

/// A recorded field, with all that it takes to decode it.
#[derive(Clone, Copy)]
pub struct Encoded<'a, 'o> {
    pub field: Field<'a>,
    pub decoding: Decoding,
    /// Whether a block holds one element, not an array.
    pub is_single: bool,
    /// Whether the call returned the handles, rather than being given them.
    pub is_output: bool,
    pub objects: &'o Objects,
}

impl<'a> Visit<'a> for Encoded<'a, '_> {
    #[inline(always)]
    fn visit<V: ValueVisitor<'a>>(&self, visitor: &mut V) -> V::Output {
        match self.field {
            Field::Null => scalar(Value::Null, visitor),
            Field::Unwritten => scalar(Value::Unwritten, visitor),
            Field::Unreadable(address) => scalar(Value::Unreadable(address), visitor),
            Field::Value(word) => self.word(word, visitor),
            Field::Block(bytes) => self.block(bytes, visitor),
            Field::List(blocks) => visitor.list(blocks.map(|it| self.part(it, self.decoding))),
        }
    }
}

impl<'a, 'o> Encoded<'a, 'o> {
    /// The answer to a query.
    pub fn answer(field: Field<'a>, question: u64, objects: &'o Objects) -> Self {
        let (decoding, is_single) = Decoding::of_key(question).unwrap_or((Bytes, true));
        Self { field, decoding, is_single, is_output: true, objects }
    }

    fn part(&self, field: Field<'a>, decoding: Decoding) -> Self {
        Self { field, decoding, is_single: true, ..*self }
    }

    #[inline(always)]
    fn word<V: ValueVisitor<'a>>(&self, word: u64, visitor: &mut V) -> V::Output {
        let address = || if word == 0 { Value::Null } else { Value::Address(word) };
        let name = match self.decoding {
            Enum(_) => names::enumerated(word),
            Status => names::status(word as i32),
            Version => version_text(word as u32).into(),
            Hex(_) => format!("{word:#x}").into(),
            Flags(members) => names::bits(members, word),
            Choice(members) => names::choice(members, word as i32),
            Int => return scalar(Value::Int((word as i32).into()), visitor),
            Bool if word <= 1 => return scalar(Value::Bool(word == 1), visitor),
            Address => return scalar(address(), visitor),
            Handle => {
                let find = if self.is_output { Objects::returned } else { Objects::given };
                return match find(self.objects, word) {
                    Some(object) => scalar(Value::Object(object), visitor),
                    None => scalar(address(), visitor),
                };
            }
            _ => return scalar(Value::Uint(word), visitor),
        };
        visitor.scalar(&Value::Name(name))
    }

    fn block<V: ValueVisitor<'a>>(&self, bytes: &'a [u8], visitor: &mut V) -> V::Output {
        match (self.decoding, self.decoding.size()) {
            (Text, _) => scalar(Value::Text(bytes), visitor),
            (CString, _) => scalar(Value::Text(up_to_nul(bytes)), visitor),
            (Properties, _) => self.properties(bytes, visitor),
            (KernelArg, _) => match kernel_argument(self.objects, bytes) {
                Some(object) => scalar(Value::Object(object), visitor),
                None => scalar(Value::Bytes(bytes), visitor),
            },
            (Structure(size, members), _) if self.is_single && bytes.len() == size => visitor
                .fields(members.iter().map(|&(name, decoding, start)| {
                    let end = decoding.size().map_or(size, |size| start + size);
                    (name, self.part(Field::Block(&bytes[start..end]), decoding))
                })),
            (_, Some(size)) if self.is_single && bytes.len() == size => {
                self.word(number(bytes).unwrap_or(0), visitor)
            }
            (element, Some(size)) if !self.is_single && bytes.len().is_multiple_of(size) => {
                visitor.list(bytes.chunks(size).map(|it| self.part(Field::Block(it), element)))
            }
            _ => scalar(Value::Bytes(bytes), visitor),
        }
    }

    fn properties<V: ValueVisitor<'a>>(&self, mut bytes: &'a [u8], visitor: &mut V) -> V::Output {
        visitor.fields(std::iter::from_fn(|| {
            let key = word(Field::Block(bytes)).filter(|&key| key != 0)?;
            let (rest, decoding) = (&bytes[8..], Decoding::of_key(key).map(|it| it.0));
            let (value, length) = match properties::terminator(key) {
                // Each value takes a word, whatever its type.
                Some(end) => {
                    let length = 8 * words(Field::Block(rest)).take_while(|&it| it != end).count();
                    (Field::Block(&rest[..length]), length)
                }
                None => (word(Field::Block(rest)).map_or(Field::Null, Field::Value), 0),
            };
            bytes = rest.get(length + 8..).unwrap_or_default();
            Some((names::enumerated(key), Property(self.part(value, decoding.unwrap_or(Hex(8))))))
        }))
    }
}

/// The value of a property: a word, or a block of them.
struct Property<'a, 'o>(Encoded<'a, 'o>);

impl<'a> Visit<'a> for Property<'a, '_> {
    fn visit<V: ValueVisitor<'a>>(&self, visitor: &mut V) -> V::Output {
        let Self(value) = self;
        let Field::Block(_) = value.field else { return value.visit(visitor) };
        visitor.list(words(value.field).map(|it| value.part(Field::Value(it), value.decoding)))
    }
}

/// The object that the value of a kernel's argument is a handle of.
#[inline]
pub fn kernel_argument(objects: &Objects, bytes: &[u8]) -> Option<Object> {
    let object = objects.given(u64::from_le_bytes(bytes.try_into().ok()?))?;
    let can_be_passed = matches!(object.kind, Type::Sampler | Type::Queue | Type::Accelerator);
    (can_be_passed || object.kind.is_memory()).then_some(object)
}

/// The size of an answer's type. None for one that is shown as bytes.
pub fn size_of(ty: &str) -> Option<usize> {
    Decoding::named(ty).size()
}
