//! The types of OpenCL C. Typedefs are resolved, and an enumeration is its integer type.

use super::Place;
use std::sync::Arc;

/// In the order of their ranks in arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    /// OpenCL C reserves it, and clang gives it 128 bits.
    LongLong,
    ULongLong,
    Half,
    Float,
    Double,
}

/// Each scalar type with its name and size.
const SCALARS: [(Scalar, &str, u64); 14] = [
    (Scalar::Bool, "bool", 1),
    (Scalar::Char, "char", 1),
    (Scalar::UChar, "uchar", 1),
    (Scalar::Short, "short", 2),
    (Scalar::UShort, "ushort", 2),
    (Scalar::Int, "int", 4),
    (Scalar::UInt, "uint", 4),
    (Scalar::Long, "long", 8),
    (Scalar::ULong, "ulong", 8),
    (Scalar::LongLong, "long long", 16),
    (Scalar::ULongLong, "unsigned long long", 16),
    (Scalar::Half, "half", 2),
    (Scalar::Float, "float", 4),
    (Scalar::Double, "double", 8),
];

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        SCALARS.iter().find(|it| it.1 == name).map(|it| it.0)
    }

    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    pub fn size(self) -> u64 {
        SCALARS[self as usize].2
    }

    pub fn is_floating(self) -> bool {
        self >= Self::Half
    }

    pub fn is_unsigned(self) -> bool {
        !self.is_floating() && (self as u8).is_multiple_of(2)
    }

    /// The integer type of a size.
    pub fn integer(size: u64, is_unsigned: bool) -> Self {
        let fits = |it: &&(Self, &str, u64)| it.2 == size && it.0.is_unsigned() == is_unsigned;
        SCALARS[1..11].iter().find(fits).map_or(Self::Int, |it| it.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    Private,
    Global,
    Local,
    Constant,
    Generic,
}

impl AddressSpace {
    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Global => "global",
            Self::Local => "local",
            Self::Constant => "constant",
            Self::Generic => "generic",
        }
    }
}

/// What a kernel may do with an image or a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessQualifier {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Scalar(Scalar),
    /// With its number of components.
    Vector(Scalar, u8),
    /// What it points to always has an address space.
    Pointer(Arc<Type>),
    /// With its length, if that is declared. The elements have the array's qualifiers.
    Array(Arc<Type>, Option<u64>),
    /// A struct or a union.
    Record(RecordId),
    Atomic(Scalar),
    /// With its name, such as `image2d_t`.
    Image(Arc<str>, AccessQualifier),
    Pipe(Arc<Type>, AccessQualifier),
    /// `sampler_t`, `event_t`, or a vendor's type.
    Opaque(Arc<str>),
    /// The type of what only the driver knows, such as the result of a vendor's function.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    /// None for a value, which is in no memory.
    pub space: Option<AddressSpace>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// An alignment that is not the type's own, from a typedef or a packed struct.
    pub alignment: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: TypeKind,
    pub qualifiers: Qualifiers,
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Self {
        Self { kind, qualifiers: Qualifiers::default() }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        TypeKind::Scalar(scalar).into()
    }
}

impl Type {
    /// A scalar for one component, and else a vector.
    pub fn numbers(scalar: Scalar, components: u8) -> Self {
        if components == 1 { scalar.into() } else { TypeKind::Vector(scalar, components).into() }
    }

    /// The scalar or vector type of a name such as `uint` or `float4`.
    pub fn numbers_named(name: &str) -> Option<Self> {
        let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
        Some(Self::numbers(Scalar::named(base)?, components_named(&name[base.len()..])?))
    }

    /// The scalar type and the number of components of a scalar or a vector.
    pub fn as_numbers(&self) -> Option<(Scalar, u8)> {
        match self.kind {
            TypeKind::Scalar(scalar) => Some((scalar, 1)),
            TypeKind::Vector(scalar, components) => Some((scalar, components)),
            _ => None,
        }
    }

    pub fn is_floating(&self) -> bool {
        self.as_numbers().is_some_and(|(scalar, _)| scalar.is_floating())
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.kind, TypeKind::Vector(..))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, TypeKind::Pointer(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..))
    }

    pub fn is_unknown(&self) -> bool {
        self.kind == TypeKind::Unknown
    }

    /// What a pointer points to, or an array's element.
    pub fn pointee(&self) -> Option<&Self> {
        match &self.kind {
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => Some(inner),
            _ => None,
        }
    }

    /// The type without any dimensions of an array.
    pub fn innermost(&self) -> &Self {
        let mut ty = self;
        while let TypeKind::Array(element, _) = &ty.kind {
            ty = element;
        }
        ty
    }

    pub fn space(&self) -> Option<AddressSpace> {
        self.qualifiers.space
    }

    /// The type with more qualifiers.
    pub fn qualified(&self, more: Qualifiers) -> Self {
        let own = self.qualifiers;
        let kind = match &self.kind {
            TypeKind::Array(element, length) => {
                TypeKind::Array(element.qualified(more).into(), *length)
            }
            kind => kind.clone(),
        };
        let qualifiers = Qualifiers {
            space: more.space.or(own.space),
            is_const: own.is_const || more.is_const,
            is_volatile: own.is_volatile || more.is_volatile,
            is_restrict: own.is_restrict || more.is_restrict,
            alignment: more.alignment.or(own.alignment),
        };
        Self { kind, qualifiers }
    }

    /// The type in an address space, unless it has one.
    pub fn or_in(&self, space: AddressSpace) -> Self {
        self.qualified(Qualifiers { space: self.space().or(Some(space)), ..Qualifiers::default() })
    }

    pub fn pointer(&self) -> Self {
        TypeKind::Pointer(self.or_in(AddressSpace::Private).into()).into()
    }

    pub fn array(&self, length: Option<u64>) -> Self {
        Self { kind: TypeKind::Array(self.clone().into(), length), qualifiers: self.qualifiers }
    }

    /// The type of its value: without qualifiers, and a pointer in place of an array.
    pub fn value(&self) -> Self {
        match &self.kind {
            TypeKind::Array(element, _) => element.pointer(),
            kind => kind.clone().into(),
        }
    }
}

/// The number of components that the end of a name such as `float4` or `vload4` gives.
pub fn components_named(digits: &str) -> Option<u8> {
    match digits {
        "" => Some(1),
        "2" | "3" | "4" | "8" | "16" => digits.parse().ok(),
        _ => None,
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    /// None for an anonymous struct or union.
    pub name: Option<Arc<str>>,
    pub ty: Type,
    pub offset: u64,
    /// As it is laid out, after `packed` and `aligned`.
    pub alignment: u64,
}

/// A struct or a union.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// `struct tag`, or the name of its first typedef.
    pub name: Option<Arc<str>>,
    pub is_union: bool,
    /// False while it is only declared.
    pub is_complete: bool,
    pub fields: Vec<Field>,
    pub size: u64,
    pub alignment: u64,
    pub place: Place,
}
