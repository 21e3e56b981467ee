//! Parses initializers, and works out which element or field each value is for.

use super::{Parser, Result};
use crate::syntax::{Expression, ExpressionKind, Initializer, Type, TypeKind, constant};

type Entries = Vec<(u64, Initializer)>;

/// A value that was read to see its type, and belongs to the first member of an inner aggregate.
type Pending = Option<Expression>;

fn is_aggregate(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Array(..) | TypeKind::Record(_))
}

impl Parser<'_> {
    /// Gives an array without a length the one that its initializer implies.
    pub(super) fn initializer(&mut self, ty: &mut Type) -> Result<Initializer> {
        let found = if self.peek() == "{" {
            self.braces(ty)?
        } else {
            Initializer::Value(self.assignment()?)
        };
        if let TypeKind::Array(_, length @ None) = &mut ty.kind {
            *length = Some(match &found {
                Initializer::List(entries) => entries.last().map_or(0, |it| it.0.saturating_add(1)),
                Initializer::Value(Expression { kind: ExpressionKind::Literal(text), .. }) => {
                    constant::unescaped(text).len() as u64 + 1
                }
                _ => return Err(self.error("the length of an array is not known")),
            });
        }
        Ok(found)
    }

    /// Takes the comma after a value.
    fn has_more(&mut self) -> bool {
        self.takes(",") && self.peek() != "}"
    }

    fn braces(&mut self, ty: &Type) -> Result<Initializer> {
        self.expect("{")?;
        let is_text = self.peek().starts_with('"')
            && ty.is_array()
            && ty.pointee().is_some_and(|it| it.as_numbers().is_some());
        let found = if is_aggregate(ty) && !is_text {
            let (mut entries, mut next) = (Vec::new(), 0);
            while self.peek() != "}" {
                next = match self.peek() {
                    "." | "[" => self.designated(ty, &mut entries, Vec::new())?,
                    _ => self.members(ty, &mut entries, next, None).map(|()| u64::MAX)?,
                };
                if !self.has_more() {
                    break;
                }
            }
            Initializer::List(entries)
        } else {
            let mut values = Vec::new();
            while self.peek() != "}" && (values.is_empty() || self.has_more()) {
                values.push(self.assignment()?);
            }
            match <[_; 1]>::try_from(values) {
                Ok([value]) if !ty.is_vector() => Initializer::Value(value),
                Ok(one) => Initializer::Components(one.into()),
                Err(values) => Initializer::Components(values),
            }
        };
        self.expect("}")?;
        Ok(found)
    }

    fn member_type(&self, ty: &Type, index: u64) -> Option<Type> {
        match &ty.kind {
            TypeKind::Array(element, length) => {
                length.is_none_or(|it| index < it).then(|| (**element).clone())
            }
            TypeKind::Record(id) => {
                Some(self.program[*id].fields.get(usize::try_from(index).ok()?)?.ty.clone())
            }
            _ => None,
        }
    }

    fn is_union(&self, ty: &Type) -> bool {
        matches!(ty.kind, TypeKind::Record(id) if self.program[id].is_union)
    }

    /// Takes out what an earlier designator has given a member.
    fn take(&self, entries: &mut Entries, index: u64) -> Result<Entries> {
        match entries.binary_search_by_key(&index, |it| it.0).map(|at| entries.remove(at).1) {
            Ok(Initializer::List(inner)) => Ok(inner),
            Ok(Initializer::Value(whole)) if is_aggregate(&whole.ty) => {
                Err(self.error("an initializer changes a part of a value that it has given"))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn put(&self, ty: &Type, entries: &mut Entries, index: u64, value: Initializer) {
        if self.is_union(ty) {
            entries.clear();
        }
        entries.insert(entries.partition_point(|it| it.0 < index), (index, value));
    }

    /// Whether a value without a designator follows, for the member with this index. Takes the comma if so.
    fn continues(&mut self, ty: &Type, index: u64) -> bool {
        let has_room = !self.is_union(ty) && self.member_type(ty, index).is_some();
        has_room && !matches!(self.ahead(1), "}" | "." | "[") && self.takes(",")
    }

    /// Reads values for the members from `index` on, while there are both.
    fn members(
        &mut self,
        ty: &Type,
        entries: &mut Entries,
        mut index: u64,
        mut pending: Pending,
    ) -> Result<()> {
        loop {
            let member = self
                .member_type(ty, index)
                .ok_or_else(|| self.error("an initializer has too many values"))?;
            let earlier = self.take(entries, index)?;
            let value = self.nested(|it| it.member(&member, earlier, pending.take()))?;
            self.put(ty, entries, index, value);
            index = index.saturating_add(1);
            if !self.continues(ty, index) {
                return Ok(());
            }
        }
    }

    /// Values without braces add to `entries`, which earlier designators have given the member.
    fn member(&mut self, ty: &Type, mut entries: Entries, pending: Pending) -> Result<Initializer> {
        let value = match pending {
            Some(value) => value,
            None if self.peek() == "{" => return self.braces(ty),
            None => self.assignment()?,
        };
        let is_text = matches!(value.kind, ExpressionKind::Literal(_)) && value.ty.is_array();
        let is_whole = match &ty.kind {
            TypeKind::Array(element, _) => is_text && element.as_numbers().is_some(),
            TypeKind::Record(_) => value.ty.kind == ty.kind,
            _ => true,
        };
        if is_whole {
            return Ok(Initializer::Value(value));
        }
        self.members(ty, &mut entries, 0, Some(value))?;
        Ok(Initializer::List(entries))
    }

    /// Reads designators and their value, and returns the index of the next member. `path` has the rest of the
    /// way to a field of an anonymous member, backwards.
    fn designated(&mut self, ty: &Type, entries: &mut Entries, mut path: Vec<u32>) -> Result<u64> {
        if path.is_empty() && self.takes(".") {
            let name = self.name()?;
            path = self.path_to_field(ty, name)?;
        }
        let index = match path.pop() {
            Some(index) => index.into(),
            None => {
                self.expect("[")?;
                let index = self.count()?;
                self.expect("]")?;
                index
            }
        };
        let member = self
            .member_type(ty, index)
            .ok_or_else(|| self.error("a designator names no member"))?;
        let mut inner = self.take(entries, index)?;
        let value = if path.is_empty() && self.takes("=") {
            self.nested(|it| it.member(&member, inner, None))?
        } else {
            let next = self.nested(|it| it.designated(&member, &mut inner, path))?;
            if self.continues(&member, next) {
                self.members(&member, &mut inner, next, None)?;
            }
            Initializer::List(inner)
        };
        self.put(ty, entries, index, value);
        Ok(index.saturating_add(1))
    }
}
