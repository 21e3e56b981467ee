//! Proves accesses to variables to be within bounds, so that they need no check. Programs that unroll their loops
//! by hand have thousands of constant subscripts, most of them in functions that get the arrays as pointers.

use super::survey::Survey;
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::{BinaryOperator, Expression, FunctionId, Program, VariableId};
use rustc_hash::FxHashMap;

/// For each pointer parameter that never changes, the bytes from there on that are valid in every call.
pub struct Room<'p> {
    program: &'p Program,
    parameters: FxHashMap<VariableId, u64>,
}

impl<'p> Room<'p> {
    /// `functions` has callees before their callers.
    pub fn of(program: &'p Program, functions: &[FunctionId], survey: &Survey) -> Self {
        let mut room = Self { program, parameters: FxHashMap::default() };
        for call in functions.iter().rev().flat_map(|&id| program[id].expressions()) {
            let Kind::Call(callee, arguments) = &call.kind else { continue };
            for (id, argument) in program[*callee].parameters.iter().zip(arguments) {
                let Some(pointee) = program[*id].ty.pointee() else { continue };
                let is_fixed = !survey.assigned.contains(id) && !survey.escaped.contains(id);
                let is_same = argument
                    .ty
                    .pointee()
                    .is_some_and(|it| it.innermost().kind == pointee.innermost().kind);
                let bytes = room.after(argument).filter(|_| is_fixed && is_same).unwrap_or(0);
                room.parameters
                    .entry(*id)
                    .and_modify(|least| *least = bytes.min(*least))
                    .or_insert(bytes);
            }
        }
        room
    }

    fn after_elements(&self, pointer: &Expression, count: &Expression) -> Option<u64> {
        let count = u64::try_from(self.program.integer_value(count)?).ok()?;
        self.after(pointer)?
            .checked_sub(count.checked_mul(self.program.size_of(pointer.ty.pointee()?)?)?)
    }

    fn after(&self, pointer: &Expression) -> Option<u64> {
        match &pointer.kind {
            _ if pointer.ty.is_array() => {
                Some(self.at(pointer)?.min(self.program.size_of(&pointer.ty)?))
            }
            Kind::AddressOf(lvalue) => self.at(lvalue),
            Kind::Variable(id) => self.parameters.get(id).copied(),
            Kind::Binary(BinaryOperator::Add, pointer, count) => {
                self.after_elements(pointer, count)
            }
            _ => None,
        }
    }

    fn at(&self, lvalue: &Expression) -> Option<u64> {
        match &lvalue.kind {
            Kind::Variable(_) => self.program.size_of(&lvalue.ty),
            Kind::Member(base, _) if self.holds(base) => self.program.size_of(&lvalue.ty),
            Kind::Index(base, index) => self.after_elements(base, index),
            Kind::Dereference(pointer) => self.after(pointer),
            _ => None,
        }
    }

    /// Whether an lvalue is certainly a part of a variable.
    pub fn holds(&self, lvalue: &Expression) -> bool {
        self.at(lvalue)
            .zip(self.program.size_of(&lvalue.ty))
            .is_some_and(|(room, size)| size <= room)
    }
}
