//! Finds the bytes that a use of an lvalue touches.

use super::Pass;
use super::expressions::{PREFIX, enclosed};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::{Expression, Program, TypeKind, VariableId};
use std::ops::Range;

/// An lvalue, split into an object that has an address and the components that are selected from it.
pub struct Lvalue<'e> {
    pub whole: &'e Expression,
    /// The lvalue without its swizzles, and without a subscript of a vector.
    pub object: &'e Expression,
    /// The runs of the object's bytes that are used. The fourth component of a vector of three is not.
    pub bytes: Vec<Range<u64>>,
    /// A component is selected by a subscript that is not constant, so only one of `bytes` is used.
    pub is_subscripted: bool,
}

impl<'e> Lvalue<'e> {
    /// None for what is no lvalue, for an array, and for a type without a size.
    pub fn of(program: &Program, whole: &'e Expression) -> Option<Self> {
        (whole.is_lvalue() && !whole.ty.is_array()).then_some(())?;
        let (mut object, mut is_subscripted) = (whole, false);
        let mut selected: Vec<u8> = (0..whole.ty.as_numbers().map_or(1, |it| it.1)).collect();
        loop {
            let (base, from) = match &object.kind {
                Kind::Swizzle(base, _) => (base, object.selected_components()?),
                Kind::Index(base, index) if base.ty.is_vector() => {
                    let all = 0..base.ty.as_numbers()?.1;
                    let constant = program
                        .integer_value(index)
                        .and_then(|it| it.try_into().ok())
                        .filter(|it| all.contains(it));
                    is_subscripted |= constant.is_none();
                    selected = constant.map_or(all.clone().collect(), |it| vec![it]);
                    (base, all.collect())
                }
                _ => break,
            };
            selected = selected.iter().map(|&at| from[usize::from(at)]).collect();
            object = base;
        }
        let size = match object.ty.kind {
            TypeKind::Vector(scalar, _) => scalar.size(),
            _ => program.size_of(&object.ty)?,
        };
        selected.sort_unstable();
        selected.dedup();
        let runs = selected.chunk_by(|one, next| one + 1 == *next);
        let bytes = runs
            .map(|run| u64::from(run[0]) * size..(u64::from(run[0]) + run.len() as u64) * size)
            .collect();
        Some(Self { whole, object, bytes, is_subscripted })
    }

    /// The variable that it is a part of, or else the pointer through which it is reached.
    pub fn root(&self) -> Result<VariableId, &'e Expression> {
        self.object.root()
    }

    /// The pass's text for the object's address. Its type is `object.ty.pointer()`.
    pub fn address<'p>(&self, pass: &mut impl Pass<'p>) -> String {
        format!("&{}", enclosed(pass.target(self.object), self.object, PREFIX))
    }

    /// What follows the object to select the components, such as `.xy`. A subscript in it is evaluated
    /// wherever the text stands.
    pub fn selection<'p>(&self, pass: &mut impl Pass<'p>) -> String {
        let (mut text, mut part) = (String::new(), self.whole);
        while !std::ptr::eq(part, self.object) {
            (text, part) = match &part.kind {
                Kind::Swizzle(base, name) => (format!(".{name}{text}"), base),
                Kind::Index(base, index) => (format!("[{}]{text}", pass.expression(index)), base),
                _ => break,
            };
        }
        text
    }
}

impl Expression {
    /// The variable that an lvalue is a part of, or else the pointer through which it is reached. For what is
    /// a part of a value, the error is that value.
    pub fn root(&self) -> Result<VariableId, &Self> {
        let mut part = self;
        loop {
            part = match &part.kind {
                Kind::Variable(id) => return Ok(*id),
                Kind::Index(base, _) | Kind::Dereference(base)
                    if !base.ty.is_array() && !base.ty.is_vector() =>
                {
                    return Err(base);
                }
                Kind::Index(base, _)
                | Kind::Dereference(base)
                | Kind::Member(base, _)
                | Kind::Swizzle(base, _) => base,
                _ => return Err(part),
            };
        }
    }
}
