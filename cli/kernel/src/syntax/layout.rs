//! The sizes and alignments of types, and the offsets of fields.

use super::{Field, Program, Record, Type, TypeKind};

impl Program {
    /// None for a type that is incomplete, opaque or absurdly large.
    pub fn size_of(&self, ty: &Type) -> Option<u64> {
        match &ty.kind {
            TypeKind::Scalar(scalar) | TypeKind::Atomic(scalar) => Some(scalar.size()),
            TypeKind::Vector(scalar, components) => {
                Some(scalar.size() * u64::from(*components).next_power_of_two())
            }
            TypeKind::Pointer(_) => Some(self.dialect.pointer_bytes),
            TypeKind::Array(element, length) => {
                self.size_of(element)?.checked_mul((*length)?).filter(|&size| size < 1 << 48)
            }
            TypeKind::Record(id) => Some(&self[*id]).filter(|it| it.is_complete).map(|it| it.size),
            _ => None,
        }
    }

    pub fn alignment_of(&self, ty: &Type) -> Option<u64> {
        let ty = ty.innermost();
        match (&ty.kind, ty.qualifiers.alignment) {
            (_, Some(alignment)) => Some(alignment.into()),
            (TypeKind::Record(id), _) => {
                Some(&self[*id]).filter(|it| it.is_complete).map(|it| it.alignment)
            }
            _ => self.size_of(ty),
        }
    }

    /// Places fields whose alignments are set. None if one of them has no size.
    pub(super) fn lay_out(
        &self,
        record: &mut Record,
        mut fields: Vec<Field>,
        least_alignment: u64,
    ) -> Option<()> {
        let (mut end, mut alignment) = (0_u64, least_alignment.max(1));
        for field in &mut fields {
            let is_flexible = matches!(field.ty.kind, TypeKind::Array(_, None));
            let size = if is_flexible { 0 } else { self.size_of(&field.ty)? };
            field.offset = if record.is_union { 0 } else { end.next_multiple_of(field.alignment) };
            end = Some(end.max(field.offset + size)).filter(|&end| end < 1 << 48)?;
            alignment = alignment.max(field.alignment);
        }
        (record.fields, record.alignment, record.is_complete) = (fields, alignment, true);
        record.size = end.next_multiple_of(alignment);
        Some(())
    }
}
