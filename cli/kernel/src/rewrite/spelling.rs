//! Spells types, for a compiler or for people.

use crate::syntax::{AccessQualifier, AddressSpace, Program, RecordId, Type, TypeKind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Compiler,
    Person,
}

impl Program {
    /// Declares a name in a rewritten source. With an empty name it gives the type, as for a cast.
    pub fn declare(&self, ty: &Type, name: &str) -> String {
        self.spell(ty, name.into(), false, Reader::Compiler)
    }

    /// A type with the names that the source gives its structs, as `global const Body *`.
    pub fn describe(&self, ty: &Type) -> String {
        self.spell(ty, String::new(), false, Reader::Person)
    }

    /// What a rewritten source calls a struct or a union.
    pub fn record_name(&self, id: RecordId) -> String {
        format!("{} __ct_record{}", if self[id].is_union { "union" } else { "struct" }, id.0)
    }

    /// What a rewritten source calls a field.
    pub fn field_name(&self, id: RecordId, index: usize) -> String {
        self[id].fields[index]
            .name
            .as_ref()
            .map_or_else(|| format!("__ct_field{index}"), ToString::to_string)
    }

    /// The name of the typedef that gives a type its alignment.
    pub(super) fn realigned_name(&self, ty: &Type) -> Option<String> {
        let alignment = Some(ty.qualifiers.alignment.filter(|_| ty.pointee().is_none())?);
        let is_same = |it: &Type| it.kind == ty.kind && it.qualifiers.alignment == alignment;
        Some(format!("__ct_aligned{}", self.realigned_types.iter().position(is_same)?))
    }

    fn base(&self, ty: &Type, reader: Reader) -> String {
        if let Some(name) = self.realigned_name(ty).filter(|_| reader == Reader::Compiler) {
            return name;
        }
        let prefix = if reader == Reader::Compiler { "__" } else { "" };
        let access = |access| match access {
            AccessQualifier::ReadOnly => format!("{prefix}read_only"),
            AccessQualifier::WriteOnly => format!("{prefix}write_only"),
            AccessQualifier::ReadWrite => format!("{prefix}read_write"),
        };
        match &ty.kind {
            TypeKind::Void => "void".into(),
            TypeKind::Scalar(scalar) => scalar.name().into(),
            TypeKind::Vector(scalar, components) => format!("{}{components}", scalar.name()),
            TypeKind::Atomic(scalar) => format!("atomic_{}", scalar.name()),
            TypeKind::Record(id) if reader == Reader::Compiler => self.record_name(*id),
            TypeKind::Record(id) => self[*id]
                .name
                .as_deref()
                .unwrap_or(if self[*id].is_union { "union" } else { "struct" })
                .into(),
            TypeKind::Image(name, given) => format!("{} {name}", access(*given)),
            TypeKind::Pipe(element, given) => {
                format!("{} pipe {}", access(*given), self.base(element, reader))
            }
            TypeKind::Opaque(name) => name.to_string(),
            TypeKind::Unknown | TypeKind::Pointer(_) | TypeKind::Array(..) => "?".into(),
        }
    }

    fn spell(&self, ty: &Type, inner: String, is_pointee: bool, reader: Reader) -> String {
        let space = match (ty.space(), reader) {
            (None | Some(AddressSpace::Generic), _) => None,
            (Some(AddressSpace::Private), _) if !is_pointee || reader == Reader::Person => None,
            (Some(space), Reader::Compiler) => Some(format!("__{} ", space.name())),
            (Some(space), Reader::Person) => Some(format!("{} ", space.name())),
        };
        let own = ty.qualifiers;
        let words = [
            (own.is_const, "const "),
            (own.is_volatile, "volatile "),
            (own.is_restrict && ty.is_pointer(), "restrict "),
        ];
        let qualifiers =
            words.iter().filter(|it| it.0).fold(space.unwrap_or_default(), |text, it| text + it.1);
        match &ty.kind {
            TypeKind::Pointer(pointee) if pointee.is_array() => {
                self.spell(pointee, format!("(*{qualifiers}{inner})"), true, reader)
            }
            TypeKind::Pointer(pointee) => {
                self.spell(pointee, format!("*{qualifiers}{inner}"), true, reader)
            }
            TypeKind::Array(element, length) => {
                let length = length.map(|it| it.to_string()).unwrap_or_default();
                self.spell(element, format!("{inner}[{length}]"), is_pointee, reader)
            }
            _ => format!("{qualifiers}{} {inner}", self.base(ty, reader)).trim_end().into(),
        }
    }
}
