//! The state of a walk through one function: what its variables hold, and what it has done with the memory
//! behind each parameter.

use super::control::{Jumps, PathCondition};
use super::footprint::Subscript;
use super::pointers::{OTHER, Pointer};
use super::polynomial::{Polynomial, Symbol};
use super::{Access, Uses};
use crate::syntax::{
    AddressSpace, Body, Expression, ExpressionKind as E, FunctionId, Node, Program,
    StatementKind as S, TypeKind, VariableId,
};
use rustc_hash::FxHashMap;

/// A loop can hand a pointer on from variable to variable. Beyond this many steps it is not followed.
const MAX_PASSES: usize = 6;

#[derive(Default)]
struct Variable {
    /// The number of places that set it.
    definitions: u32,
    is_addressed: bool,
    /// As [`Pointer::parameters`], for all values that it ever has.
    parameters: u128,
    was_read: bool,
    /// The value of an integer, or the offset of a pointer.
    value: Option<Polynomial>,
}

pub struct Walk<'a> {
    pub(super) program: &'a Program,
    /// What other functions do with their parameters.
    known: &'a FxHashMap<FunctionId, Vec<Uses>>,
    /// The functions that got a pointer, and are not among those.
    pub(super) missing: Vec<FunctionId>,
    /// Both by parameter.
    pub(super) uses: Vec<Uses>,
    pub(super) subscripts: Vec<Vec<Subscript>>,
    variables: FxHashMap<VariableId, Variable>,
    /// A variable was read before it got all its values, so the walk must be repeated.
    is_stale: bool,
    pub(super) path: PathCondition,
    /// No path can be followed here: in a `switch`, among labels, or in a function that is no kernel.
    pub(super) is_unstructured: bool,
    /// While the start of a `for` is walked: the counters that it sets.
    pub(super) counters: Option<Vec<VariableId>>,
    pub(super) jumps: Jumps,
}

impl<'a> Walk<'a> {
    pub(super) fn through(
        program: &'a Program,
        id: FunctionId,
        known: &'a FxHashMap<FunctionId, Vec<Uses>>,
    ) -> Self {
        let (function, count) = (&program[id], program[id].parameters.len());
        let mut walk = Self {
            program,
            known,
            missing: Vec::new(),
            uses: vec![Uses::default(); count],
            subscripts: Vec::new(),
            variables: FxHashMap::default(),
            is_stale: true,
            path: PathCondition::default(),
            is_unstructured: !function.is_kernel,
            counters: None,
            jumps: Jumps::default(),
        };
        function.nodes().for_each(|node| walk.count_definition(node));
        function.parameters.iter().for_each(|&id| walk.variable(id).definitions += 1);
        for _ in 0..MAX_PASSES {
            walk.subscripts = vec![Vec::new(); count];
            walk.variables.values_mut().for_each(|it| it.value = None);
            for (index, &id) in function.parameters.iter().enumerate() {
                let value = if program[id].ty.is_pointer() {
                    Polynomial::number(0)
                } else {
                    Polynomial::symbol(Symbol::Argument(index))
                };
                let pointer = Pointer { parameters: 1 << index.min(OTHER), offset: None };
                walk.assign(id, pointer, Some(value).filter(|_| function.is_kernel));
            }
            (walk.path, walk.is_stale) =
                (PathCondition { guards: Vec::new(), is_taken: !walk.is_unstructured }, false);
            function.statements().iter().for_each(|statement| _ = walk.statement(statement, false));
            if !walk.is_stale {
                break;
            }
        }
        let is_lost = walk.is_stale || !matches!(function.body, Body::Statements(_));
        for (index, &id) in function.parameters.iter().enumerate() {
            let is_followed = index < OTHER && walk.holds_pointers(id);
            if is_lost || (!is_followed && walk.variable(id).was_read) {
                walk.subscripts[index].push(Subscript::anywhere(Access::Unknown));
            }
            walk.uses[index].access =
                Access::of_all(walk.subscripts[index].iter().map(|it| it.access));
        }
        walk
    }

    fn variable(&mut self, id: VariableId) -> &mut Variable {
        self.variables.entry(id).or_default()
    }

    fn count_definition(&mut self, node: Node) {
        let mut change = |target: &Expression, is_addressed| {
            if let E::Variable(id) = target.kind {
                self.variable(id).definitions += 1;
                self.variable(id).is_addressed |= is_addressed;
            }
        };
        match node {
            Node::Expression(expression) => match &expression.kind {
                E::Assign(_, target, _) | E::Step { target, .. } => change(target, false),
                E::AddressOf(target) => change(target, true),
                _ => {}
            },
            Node::Statement(statement) => match &statement.kind {
                S::Assembly(it) => it.outputs.iter().for_each(|(_, target)| change(target, true)),
                S::Declaration(id, Some(_)) => self.variable(*id).definitions += 1,
                S::Label(_) => self.is_unstructured = true,
                _ => {}
            },
        }
    }

    fn is_private(&self, id: VariableId) -> bool {
        self.program[id].ty.space().is_none_or(|space| space == AddressSpace::Private)
    }

    fn holds_pointers(&self, id: VariableId) -> bool {
        self.is_private(id)
            && matches!(self.program[id].ty.kind, TypeKind::Pointer(_) | TypeKind::Image(..))
    }

    pub(super) fn read(&mut self, id: VariableId) -> Pointer {
        let (holds_pointers, variable) = (self.holds_pointers(id), self.variable(id));
        variable.was_read = true;
        match variable.parameters {
            parameters @ 1.. if holds_pointers => {
                Pointer { parameters, offset: variable.value.clone() }
            }
            _ => Pointer::ELSEWHERE,
        }
    }

    /// The value of an integer variable.
    pub(super) fn value_of(&self, id: VariableId) -> Option<Polynomial> {
        self.variables.get(&id)?.value.clone()
    }

    /// Sets a variable. Its value is kept only if it never has another, or for the first pass of its loop.
    pub(super) fn assign(&mut self, id: VariableId, pointer: Pointer, value: Option<Polynomial>) {
        let (holds_pointers, is_private) = (self.holds_pointers(id), self.is_private(id));
        let variable = self.variables.entry(id).or_default();
        self.is_stale |=
            holds_pointers && variable.was_read && pointer.parameters & !variable.parameters != 0;
        variable.parameters |= pointer.parameters;
        variable.value = value.filter(|_| is_private && !variable.is_addressed);
        match &mut self.counters {
            _ if variable.definitions == 1 => {}
            Some(counters) => {
                counters.push(id);
                variable.value.iter_mut().for_each(|it| it.is_first_pass = true);
            }
            None => variable.value = None,
        }
    }

    /// Forgets a variable's value, at the end of a loop in which it was known for the first pass.
    pub(super) fn forget(&mut self, id: VariableId) {
        self.variable(id).value.take_if(|it| it.is_first_pass);
    }

    /// Evaluates `value`, and gives it to a variable.
    pub(super) fn initialize(&mut self, id: VariableId, value: &Expression) -> Pointer {
        let (pointer, ty) = (self.value(value), &self.program[id].ty);
        let known = match self.holds_pointers(id) {
            true => pointer.offset.clone(),
            false => {
                self.escape(pointer.clone(), &value.ty);
                (!self.is_unstructured && Polynomial::can_hold(ty))
                    .then(|| self.integer(value))
                    .flatten()
            }
        };
        self.assign(id, pointer.clone(), known);
        pointer
    }

    /// The same for a variable that may outlast the loop which sets it.
    pub(super) fn define(&mut self, id: VariableId, value: &Expression) -> Pointer {
        let pointer = self.initialize(id, value);
        match &mut self.counters {
            Some(counters) => counters.push(id),
            None => self.forget(id),
        }
        pointer
    }

    /// What another function does with a parameter. None if that is not known yet.
    pub(super) fn uses_in(&mut self, function: FunctionId, position: usize) -> Option<&'a Uses> {
        let known = self.known.get(&function);
        self.missing.extend(known.is_none().then_some(function));
        known?
            .get(position)
            .filter(|_| self.holds_pointers(self.program[function].parameters[position]))
    }
}
