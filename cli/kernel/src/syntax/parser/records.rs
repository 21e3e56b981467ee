//! Parses structs, unions and enumerations.

use super::attributes::Attributes;
use super::{Meaning, Parser, Result, Tag, is_name};
use crate::syntax::{Field, Qualifiers, Record, RecordId, Scalar, Type, TypeKind};

impl<'a> Parser<'a> {
    fn tag(&mut self, attributes: &mut Attributes) -> Result<Option<&'a str>> {
        self.attributes(attributes)?;
        Ok(is_name(self.peek()).then(|| self.advance().text))
    }

    /// A definition sees only the tags of its own scope.
    fn tagged(&self, tag: Option<&str>) -> Option<&Tag> {
        let scopes = self.scopes.iter().rev().take(if self.peek() == "{" { 1 } else { usize::MAX });
        scopes.filter_map(|scope| scope.tags.get(tag?)).next()
    }

    /// Notes a type whose alignment is not its own, so that it can be given a typedef.
    pub(super) fn realigned(&mut self, ty: &Type, alignment: u32) -> Type {
        let ty = ty.qualified(Qualifiers { alignment: Some(alignment), ..Qualifiers::default() });
        let qualifiers = Qualifiers { alignment: Some(alignment), ..Qualifiers::default() };
        let plain = Type { kind: ty.innermost().kind.clone(), qualifiers };
        if !self.program.realigned_types.contains(&plain) {
            self.program.realigned_types.push(plain);
        }
        ty
    }

    /// After `struct` or `union`.
    pub(super) fn record(&mut self, is_union: bool) -> Result<Type> {
        let (mut attributes, place) = (Attributes::default(), self.token().place);
        let tag = self.tag(&mut attributes)?;
        let id = match self.tagged(tag) {
            Some(Tag::Record(id)) => *id,
            _ => {
                let id = RecordId(self.program.records.len() as u32);
                let name = tag.map(|tag| {
                    format!("{} {tag}", if is_union { "union" } else { "struct" }).into()
                });
                self.program.records.push(Record { name, is_union, place, ..Record::default() });
                self.scope().tags.extend(tag.map(|tag| (tag.into(), Tag::Record(id))));
                id
            }
        };
        if self.takes("{") {
            let packing = self.packing[self.packing.partition_point(|it| it.0 < self.at) - 1].1;
            let declared = self.fields()?;
            self.attributes(&mut attributes)?;
            let fields = declared.into_iter().map(|(mut field, own)| {
                let natural =
                    if attributes.is_packed || own.is_packed { 1 } else { field.alignment };
                field.alignment =
                    natural.max(own.alignment.unwrap_or(1).into()).min(packing.unwrap_or(u64::MAX));
                field
            });
            let mut record = self.program[id].clone();
            if record.is_complete {
                return Err(self.error("a struct or union is defined twice"));
            }
            let laid_out = self.program.lay_out(
                &mut record,
                fields.collect(),
                attributes.alignment.unwrap_or(1).into(),
            );
            laid_out.ok_or_else(|| self.error("the size of a field is not known"))?;
            self.program.records[id.0 as usize] = record;
            self.program.defined_records.push(id);
        }
        Ok(TypeKind::Record(id).into())
    }

    fn fields(&mut self) -> Result<Vec<(Field, Attributes)>> {
        let mut all = Vec::new();
        while !self.takes("}") {
            if self.takes(";") {
                continue;
            }
            let specifiers = self.specifiers()?;
            loop {
                let found = self.declarator(&specifiers)?;
                let is_anonymous = matches!(found.ty.kind, TypeKind::Record(id) if self.program[id].name.is_none());
                if !found.name.is_empty() || is_anonymous {
                    let name = (!found.name.is_empty()).then(|| found.name.into());
                    let alignment = self.program.alignment_of(&found.ty).unwrap_or(1);
                    all.push((
                        Field { name, ty: found.ty, offset: 0, alignment },
                        found.attributes,
                    ));
                }
                if !self.takes(",") {
                    break;
                }
            }
            if self.peek() != "}" {
                self.expect(";")?;
            }
        }
        Ok(all)
    }

    /// After `enum`.
    pub(super) fn enumeration(&mut self) -> Result<Type> {
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        if !self.takes("{") {
            let Some(Tag::Enumeration(ty)) = self.tagged(tag) else {
                return Err(self.error("an enumeration is used before its definition"));
            };
            return Ok(ty.clone());
        }
        let (mut next, mut least, mut most) = (0, 0, 0);
        let narrowest = |least: i128, most: i128, from: u64| {
            let fits = |size: &u64| {
                least >= -(1 << (8 * size - 1)) && most < 1 << (8 * size - u64::from(least < 0))
            };
            Scalar::integer(
                [1, 2, 4].into_iter().filter(|&it| it >= from).find(fits).unwrap_or(8),
                least >= 0,
            )
        };
        while !self.takes("}") {
            let name = self.name()?;
            self.attributes(&mut Attributes::default())?;
            let value = if self.takes("=") { self.integer_constant()? } else { next };
            let scalar =
                if i32::try_from(value).is_ok() { Scalar::Int } else { narrowest(value, value, 4) };
            self.declare(name.into(), Meaning::Enumerator(value as i64, scalar.into()));
            (next, least, most) = (value.wrapping_add(1), least.min(value), most.max(value));
            if self.peek() != "}" {
                self.expect(",")?;
            }
        }
        self.attributes(&mut attributes)?;
        let ty = Type::from(narrowest(least, most, if attributes.is_packed { 1 } else { 4 }));
        self.scope().tags.extend(tag.map(|tag| (tag.into(), Tag::Enumeration(ty.clone()))));
        Ok(ty)
    }
}
