//! Relates the objects of a record to the launch's memory.

use super::Debuggee;
use crate::script::{Binding, Region};
use kernel::record::log::COORDINATE_BITS;
use kernel::record::{Object, ObjectId, Pointer};
use std::ops::Range;
use terminal::units;

/// Some bytes of an object. A pixel counts as one byte, whose offset holds its coordinates.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub object: Object,
    pub bytes: Range<i64>,
}

impl Span {
    pub fn pixel(argument: usize, coordinates: &[u64]) -> Self {
        let offset = coordinates
            .iter()
            .rev()
            .fold(0, |packed: i64, &it| (packed << COORDINATE_BITS).wrapping_add(it as i64));
        Self { object: Object::Argument(argument), bytes: offset..offset.saturating_add(1) }
    }
}

impl Debuggee {
    /// The region that an argument leads to, with its index and the argument's offset in it.
    pub fn region_of(&self, argument: usize) -> Option<(usize, &Region, u64)> {
        self.slice().regions.iter().enumerate().find_map(|(index, region)| {
            Some((index, region, region.arguments.iter().find(|it| it.0 == argument)?.1))
        })
    }

    /// The bytes of an object. An argument that is no pointer has none.
    pub fn size_of(&self, object: Object) -> u64 {
        let (slice, program) = (self.slice(), self.outline.program());
        match (object, self.outline.space_of(object)) {
            (_, None) => 0,
            (Object::Variable(id), _) => program.size_of(&program[id].ty).unwrap_or(0),
            (Object::Argument(index), Some(space)) => {
                match (self.region_of(index), slice.launch.arguments.get(index)) {
                    (Some((_, region, offset)), _) => {
                        slice.memory(region).size.saturating_sub(offset)
                    }
                    (None, Some(&Binding::Size(size)))
                        if space == kernel::syntax::AddressSpace::Local =>
                    {
                        size
                    }
                    _ => 0,
                }
            }
        }
    }

    pub fn id_of(&self, object: Object) -> Option<ObjectId> {
        match object {
            Object::Argument(index) => Some(ObjectId::of_argument(index)),
            Object::Variable(id) => self.outline.object_of(id),
        }
    }

    /// The memory that an argument lies in, and where. Arguments may overlap.
    fn root_of(&self, object: Object) -> Option<(model::Object, i64)> {
        let Object::Argument(index) = object else { return None };
        let (_, region, offset) = self.region_of(index)?;
        let (root, origin) = self.slice().script.root(region.name);
        Some((root, (origin + offset) as i64))
    }

    pub fn overlap(&self, one: &Span, other: &Span) -> bool {
        let shift = match (one.object, other.object) {
            (own, its) if own == its => 0,
            (own, its) => match (self.root_of(own), self.root_of(its)) {
                (Some(own), Some(its)) if own.0 == its.0 => its.1 - own.1,
                _ => return false,
            },
        };
        one.bytes.start < other.bytes.end.saturating_add(shift)
            && other.bytes.start.saturating_add(shift) < one.bytes.end
    }

    pub(super) fn span_at(&self, pointer: Pointer, bytes: &Range<u64>) -> Option<Span> {
        let [start, end] =
            [bytes.start, bytes.end].map(|it| pointer.offset.saturating_add(it as i64));
        Some(Span { object: self.outline.object(pointer.object?)?, bytes: start..end })
    }

    /// As "out has only 64 elements", if some bytes after a pointer are surely out of bounds. With
    /// `may_be_foreign`, the pointer may lead to memory that is no object.
    pub fn beyond(
        &self,
        pointer: Pointer,
        bytes: &Range<u64>,
        may_be_foreign: bool,
    ) -> Option<String> {
        let Some(span) = self.span_at(pointer, bytes) else {
            let has_shared =
                self.slice().regions.iter().any(|it| self.slice().memory(it).placement.is_some());
            return (!may_be_foreign && !has_shared)
                .then(|| "it is in no argument and no variable".into());
        };
        let size = self.size_of(span.object);
        (!may_be_foreign || matches!(span.object, Object::Argument(_))).then_some(())?;
        (span.bytes.start < 0 || span.bytes.end as u64 > size).then_some(())?;
        let variable = self.outline.variable_of(span.object);
        let is_indexed = matches!(span.object, Object::Argument(_)) || variable.ty.is_array();
        let element = variable
            .ty
            .pointee()
            .filter(|_| is_indexed)
            .and_then(|it| self.outline.program().size_of(it));
        let length =
            element.and_then(|it| size.checked_div(it)).map(|it| units::counted(it, "element"));
        Some(format!(
            "{} has only {}",
            variable.name,
            length.unwrap_or(units::counted(size, "byte"))
        ))
    }
}
