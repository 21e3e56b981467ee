//! Parses declarators: a name with its stars, dimensions and parameters.

use super::attributes::Attributes;
use super::specifiers::Specifiers;
use super::{Parser, Result, is_name};
use crate::syntax::{AddressSpace, Place, Qualifiers, Storage, Type, TypeKind, Variable};

/// The most levels of pointers and arrays in one type.
const MAX_LEVELS: usize = 64;

pub struct Declarator<'a> {
    /// Empty if it has none.
    pub name: &'a str,
    /// For a function, that of its result.
    pub ty: Type,
    pub parameters: Option<Vec<Variable>>,
    pub is_variadic: bool,
    pub attributes: Attributes,
    pub place: Place,
}

impl<'a> Parser<'a> {
    pub(super) fn type_name(&mut self) -> Result<Type> {
        let specifiers = self.specifiers()?;
        Ok(self.declarator(&specifiers)?.ty)
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator<'a>> {
        let mut found = Declarator {
            name: "",
            ty: specifiers.ty.clone(),
            parameters: None,
            is_variadic: false,
            attributes: specifiers.attributes.clone(),
            place: self.token().place,
        };
        self.derive(&mut found)?;
        self.attributes(&mut found.attributes)?;
        if let (Some(components), TypeKind::Scalar(scalar)) =
            (found.attributes.components, &found.ty.kind)
        {
            found.ty.kind = TypeKind::Vector(*scalar, components);
        }
        Ok(found)
    }

    fn wrap(&self, found: &mut Declarator, outer: Type) -> Result<()> {
        found.ty = outer;
        let levels = std::iter::successors(Some(&found.ty), |it| it.pointee()).count();
        if levels > MAX_LEVELS {
            Err(self.error(format!("a type has more than {MAX_LEVELS} levels")))
        } else {
            Ok(())
        }
    }

    fn derive(&mut self, found: &mut Declarator<'a>) -> Result<()> {
        self.attributes(&mut found.attributes)?;
        while self.takes("*") {
            let is_generic = self.program.dialect.has_generic_space;
            let pointee = found.ty.or_in(if is_generic {
                AddressSpace::Generic
            } else {
                AddressSpace::Private
            });
            let mut qualifiers = Qualifiers::default();
            while self.qualifier(&mut qualifiers) || self.is_at_attribute() {
                self.attributes(&mut found.attributes)?;
            }
            self.wrap(found, pointee.pointer().qualified(qualifiers))?;
        }
        let next = self.ahead(1);
        if self.peek() == "("
            && (matches!(next, "*" | "(") || (is_name(next) && !self.begins_type(1)))
        {
            // What follows the parentheses applies first.
            let inner = self.at + 1;
            self.skip_brackets();
            self.suffixes(found)?;
            let end = std::mem::replace(&mut self.at, inner);
            self.nested(|it| it.derive(found))?;
            self.expect(")")?;
            self.at = end;
            return Ok(());
        }
        if is_name(self.peek()) && !self.is_at_attribute() {
            let token = self.advance();
            (found.name, found.place) = (token.text, token.place);
        }
        self.suffixes(found)
    }

    fn suffixes(&mut self, found: &mut Declarator<'a>) -> Result<()> {
        if self.takes("(") {
            return self.nested(|it| it.parameters(found));
        }
        let mut lengths = Vec::new();
        while self.takes("[") {
            while self.qualifier(&mut Qualifiers::default()) || self.takes("static") {}
            lengths.push(if self.peek() == "]" { None } else { Some(self.count()?) });
            self.expect("]")?;
        }
        lengths.into_iter().rev().try_for_each(|length| self.wrap(found, found.ty.array(length)))
    }

    fn parameters(&mut self, function: &mut Declarator<'a>) -> Result<()> {
        let mut all = Vec::new();
        while !self.takes(")") {
            if !all.is_empty() {
                self.expect(",")?;
            }
            if self.takes("...") {
                function.is_variadic = true;
                continue;
            }
            let specifiers = self.specifiers()?;
            let Declarator { name, ty, place, .. } = self.declarator(&specifiers)?;
            if ty.kind != TypeKind::Void {
                all.push(Variable {
                    name: name.into(),
                    ty: if ty.is_array() { ty.value() } else { ty }.or_in(AddressSpace::Private),
                    storage: Storage::Parameter(all.len() as u32),
                    alignment: None,
                    initializer: None,
                    constant: None,
                    place,
                });
            }
        }
        function.parameters = Some(all);
        Ok(())
    }
}
