//! The memory that pointers can lead to. Addresses differ from run to run and from device to device, so
//! a log has each pointer as one of these objects and an offset.

use super::Outline;
use crate::syntax::*;
use rustc_hash::FxHashMap;

/// From 1. The kernel's arguments come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// The memory behind an argument of the kernel.
    Argument(usize),
    Variable(VariableId),
}

impl ObjectId {
    pub fn of_argument(index: usize) -> Self {
        Self(index as u32 + 1)
    }
}

#[derive(Default)]
pub(super) struct Objects {
    all: Vec<Object>,
    of_variables: FxHashMap<VariableId, ObjectId>,
    /// For each parameter that is an image: the kernel's argument, if it is always the same one.
    images: FxHashMap<VariableId, Option<ObjectId>>,
}

/// The variable to which an expression makes a pointer, or which other work-items share.
fn exposed(expression: &Expression) -> Option<VariableId> {
    match &expression.kind {
        ExpressionKind::AddressOf(inner) => inner.root().ok(),
        _ if expression.ty.is_array() => expression.root().ok(),
        ExpressionKind::Variable(id) => {
            Some(*id).filter(|_| expression.ty.space() == Some(AddressSpace::Local))
        }
        _ => None,
    }
}

impl Objects {
    pub fn of(program: &Program, kernel: FunctionId, functions: &[FunctionId]) -> Self {
        let mut objects = Self::default();
        for (index, &parameter) in program[kernel].parameters.iter().enumerate() {
            objects.all.push(Object::Argument(index));
            objects.images.insert(parameter, Some(ObjectId::of_argument(index)));
        }
        for expression in functions.iter().rev().flat_map(|&id| program[id].expressions()) {
            let variable =
                exposed(expression).filter(|&it| program[it].storage != Storage::Program);
            if let Some(id) = variable.filter(|it| !objects.of_variables.contains_key(it)) {
                objects.all.push(Object::Variable(id));
                objects.of_variables.insert(id, ObjectId(objects.all.len() as u32));
            }
            let ExpressionKind::Call(callee, arguments) = &expression.kind else { continue };
            let passed = program[*callee].parameters.iter().zip(arguments);
            for (&parameter, argument) in
                passed.filter(|it| matches!(it.1.ty.kind, TypeKind::Image(..)))
            {
                let image = objects.image(argument);
                objects.images.entry(parameter).or_insert(image).take_if(|it| Some(*it) != image);
            }
        }
        objects
    }

    pub fn image(&self, expression: &Expression) -> Option<ObjectId> {
        *self.images.get(&expression.root().ok()?)?
    }
}

impl Outline {
    pub fn objects(&self) -> &[Object] {
        &self.objects.all
    }

    pub fn object(&self, id: ObjectId) -> Option<Object> {
        self.objects.all.get((id.0 as usize).checked_sub(1)?).copied()
    }

    /// None for a variable to which no pointer can lead.
    pub fn object_of(&self, variable: VariableId) -> Option<ObjectId> {
        self.objects.of_variables.get(&variable).copied()
    }

    /// The variable, or the kernel's parameter, that gives an object its name.
    pub fn variable_of(&self, object: Object) -> &Variable {
        match object {
            Object::Argument(index) => &self.program[self.program[self.kernel].parameters[index]],
            Object::Variable(id) => &self.program[id],
        }
    }

    /// None for an image, and for an argument that is no pointer.
    pub fn space_of(&self, object: Object) -> Option<AddressSpace> {
        let ty = &self.variable_of(object).ty;
        if let Object::Argument(_) = object { ty.pointee()?.space() } else { ty.space() }
    }
}
