//! The bytes of a variable or of a result, and how they are shown by their type.

use super::Debuggee;
use crate::numbers::element::Element;
use kernel::record::{Object, ObjectId, Pointer, Value};
use kernel::syntax::{Scalar, Type, TypeKind};
use std::ops::Range;

/// The most numbers and pointers that one value shows.
const MAX_SHOWN: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Byte {
    Unset,
    /// A function that the record cannot follow may have changed it.
    Unrecorded,
    /// If it is a part of a pointer, that leads to this object.
    Known(Option<ObjectId>),
}

#[derive(Clone, Default)]
pub struct Contents {
    pub bytes: Vec<u8>,
    kinds: Vec<Byte>,
}

impl From<Value> for Contents {
    fn from(value: Value) -> Self {
        Self { kinds: vec![Byte::Known(value.object); value.bytes.len()], bytes: value.bytes }
    }
}

/// The type of a scalar or a vector. A `bool` is a byte.
pub fn element_of(ty: &Type) -> Option<Element> {
    let (scalar, lanes) =
        if let TypeKind::Atomic(scalar) = ty.kind { (scalar, 1) } else { ty.as_numbers()? };
    let name = if scalar == Scalar::Bool { "uchar" } else { scalar.name() };
    Element::parse(&if lanes == 1 { name.into() } else { format!("{name}{lanes}") })
}

impl Contents {
    pub(super) fn unset(size: usize) -> Self {
        Self { bytes: vec![0; size], kinds: vec![Byte::Unset; size] }
    }

    /// What lies beyond its ends is left out.
    pub(super) fn set(&mut self, start: i64, bytes: &[u8], object: Option<ObjectId>) {
        for (offset, &byte) in (0..).zip(bytes) {
            if let Some(at) =
                usize::try_from(start.wrapping_add(offset)).ok().filter(|&it| it < self.bytes.len())
            {
                (self.bytes[at], self.kinds[at]) = (byte, Byte::Known(object));
            }
        }
    }

    pub(super) fn forget(&mut self) {
        self.kinds.fill(Byte::Unrecorded);
    }

    pub fn is_recorded(&self) -> bool {
        !self.kinds.contains(&Byte::Unrecorded)
    }

    pub fn part(&self, range: Range<usize>) -> Option<Self> {
        Some(Self { bytes: self.bytes.get(range.clone())?.into(), kinds: self.kinds[range].into() })
    }

    pub(super) fn append(&mut self, other: Self) {
        self.bytes.extend(other.bytes);
        self.kinds.extend(other.kinds);
    }

    /// Whether a byte that it knows is another in `bytes`.
    pub(super) fn contradicts(&self, bytes: &[u8]) -> bool {
        let mut pairs = self.bytes.iter().zip(&self.kinds).zip(bytes);
        pairs.any(|((own, kind), other)| matches!(kind, Byte::Known(_)) && own != other)
    }

    /// None unless it is known.
    pub fn pointer(&self) -> Option<Pointer> {
        let Byte::Known(object) = *self.kinds.first()? else { return None };
        let spare = 64 - 8 * self.bytes.len().min(8) as u32;
        let bits = model::number(&self.bytes)?;
        Some(Pointer {
            object,
            offset: if object.is_some() { (bits << spare) as i64 >> spare } else { bits as i64 },
        })
    }

    fn lack(&self, range: Range<usize>) -> Option<&'static str> {
        match self.kinds.get(range) {
            Some(kinds) if kinds.contains(&Byte::Unset) => Some("<uninitialised>"),
            Some(kinds) if !kinds.contains(&Byte::Unrecorded) => None,
            _ => Some("<not recorded>"),
        }
    }
}

impl Debuggee {
    /// As `&out[7]`, `&x` or `(char *)&s + 4`.
    pub fn show_pointer(&self, pointer: Pointer) -> String {
        let Pointer { object, offset } = pointer;
        let Some(object) = object.and_then(|it| self.outline.object(it)) else {
            return if offset == 0 { "NULL".into() } else { format!("{offset:#x}") };
        };
        let variable = self.outline.variable_of(object);
        let is_indexed = matches!(object, Object::Argument(_)) || variable.ty.is_array();
        let element = variable.ty.pointee().filter(|_| is_indexed);
        let size = element.and_then(|it| self.outline.program().size_of(it)).filter(|&it| it > 0);
        match (size.map(|it| it as i64), &variable.name) {
            (Some(size), name) if offset % size == 0 => format!("&{name}[{}]", offset / size),
            (_, name) if is_indexed => format!("(char *){name} + {offset}"),
            (_, name) if offset == 0 => format!("&{name}"),
            (_, name) => format!("(char *)&{name} + {offset}"),
        }
    }

    fn show_part(
        &self,
        ty: &Type,
        contents: &Contents,
        start: usize,
        budget: &mut usize,
    ) -> String {
        let program = self.outline.program();
        let range = start..start + program.size_of(ty).unwrap_or(0) as usize;
        let is_unset = contents
            .kinds
            .get(range.clone())
            .is_some_and(|it| !it.is_empty() && it.iter().all(|&it| it == Byte::Unset));
        let mut braced = |parts: &mut dyn Iterator<Item = (String, &Type, usize)>| {
            let mut texts = Vec::new();
            for (label, ty, offset) in parts {
                if *budget == 0 {
                    texts.push("…".into());
                    break;
                }
                texts.push(label + &self.show_part(ty, contents, start + offset, budget));
            }
            format!("{{{}}}", texts.join(", "))
        };
        let lack = contents.lack(range.clone());
        let text = match &ty.kind {
            _ if is_unset => "<uninitialised>".into(),
            TypeKind::Array(element, length) => {
                let size = program.size_of(element).unwrap_or(0) as usize;
                let count = if size == 0 { 0 } else { length.unwrap_or(0) as usize };
                return braced(&mut (0..count).map(|at| (String::new(), &**element, at * size)));
            }
            TypeKind::Record(id) => {
                let label = |name: &Option<_>| {
                    name.as_ref().map_or(String::new(), |name| format!("{name} = "))
                };
                return braced(
                    &mut program[*id]
                        .fields
                        .iter()
                        .map(|it| (label(&it.name), &it.ty, it.offset as usize)),
                );
            }
            TypeKind::Vector(scalar, lanes) => {
                let lane = |at: usize| {
                    self.show_part(
                        &(*scalar).into(),
                        contents,
                        start + at * scalar.size() as usize,
                        budget,
                    )
                };
                return format!(
                    "({})",
                    (0..usize::from(*lanes)).map(lane).collect::<Vec<_>>().join(", ")
                );
            }
            _ if lack.is_some() => lack.unwrap_or_default().into(),
            TypeKind::Pointer(_) => contents
                .part(range)
                .and_then(|it| it.pointer())
                .map(|it| self.show_pointer(it))
                .unwrap_or_default(),
            TypeKind::Scalar(Scalar::Bool) => (contents.bytes[start] != 0).to_string(),
            _ => match element_of(ty) {
                Some(element) => element.show_value(&contents.bytes[range]),
                None => format!(
                    "0x{}",
                    contents.bytes[range]
                        .iter()
                        .rev()
                        .map(|it| format!("{it:02x}"))
                        .collect::<String>()
                ),
            },
        };
        *budget = budget.saturating_sub(1);
        text
    }

    /// Vectors are in parentheses, and arrays and structs in braces.
    pub fn show(&self, ty: &Type, contents: &Contents) -> String {
        self.show_part(ty, contents, 0, &mut { MAX_SHOWN })
    }
}
