//! Finds the expressions that have the same value in all the work-items of a work-group.

use super::survey::{self, Survey};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::builtins::Effect;
use crate::syntax::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Each round follows at least one more assignment. After so many, nothing is taken to be uniform.
const MAX_ROUNDS: usize = 64;

const VARYING: [&str; 7] = [
    "get_global_id",
    "get_local_id",
    "get_global_linear_id",
    "get_local_linear_id",
    "get_sub_group_id",
    "get_sub_group_local_id",
    "get_sub_group_size",
];

pub struct Uniformity<'a> {
    program: &'a Program,
    survey: &'a Survey,
    variables: FxHashSet<VariableId>,
    /// Functions whose results vary.
    results: FxHashSet<FunctionId>,
    /// The loops and switches that work-items leave at different times, by their addresses.
    left_early: FxHashSet<usize>,
    /// How many varying conditions each variable's declaration is under.
    declared_under: FxHashMap<VariableId, u32>,
    is_exhausted: bool,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Context {
    function: FunctionId,
    /// How many varying conditions it is under.
    conditions: u32,
    /// The innermost loop, and the innermost loop or switch, with that number for their bodies.
    targets: [(usize, u32); 2],
}

impl<'a> Uniformity<'a> {
    pub fn of(program: &'a Program, functions: &[FunctionId], survey: &'a Survey) -> Self {
        let mut all = Self {
            program,
            survey,
            variables: FxHashSet::default(),
            results: FxHashSet::default(),
            left_early: FxHashSet::default(),
            declared_under: FxHashMap::default(),
            is_exhausted: false,
        };
        let size = |it: &Self| it.variables.len() + it.results.len() + it.left_early.len();
        for _ in 0..MAX_ROUNDS {
            let before = size(&all);
            for &function in functions.iter().rev() {
                let context = Context { function, conditions: 0, targets: [(0, 0); 2] };
                program[function].statements().iter().for_each(|it| all.statement(it, context));
            }
            if size(&all) == before {
                return all;
            }
        }
        Self { is_exhausted: true, ..all }
    }

    pub fn varies(&self, expression: &Expression) -> bool {
        self.is_exhausted
            || Node::Expression(expression).expressions().any(|it| self.varies_itself(it))
    }

    /// Work-items that read the same address of shared memory get the same value, unless they race.
    fn varies_itself(&self, expression: &Expression) -> bool {
        let is_private =
            matches!(expression.ty.space(), Some(AddressSpace::Private | AddressSpace::Generic));
        match &expression.kind {
            Kind::Variable(id) => {
                is_private && (self.variables.contains(id) || self.survey.escaped.contains(id))
            }
            Kind::Dereference(base) | Kind::Index(base, _) => is_private && base.ty.is_pointer(),
            Kind::Call(id, _) => self.results.contains(id) || self.program[*id].is_external(),
            Kind::BuiltinCall(name, _) => match survey::effect(self.program, expression) {
                Some(Effect::Memory(uses)) => uses[0].mode.is_atomic(),
                Some(Effect::SubGroup | Effect::Unknown) => true,
                _ => {
                    VARYING.contains(&&**name)
                        || name.contains("scan_")
                        || name.contains("pipe")
                        || name.starts_with("__")
                }
            },
            Kind::Statements(_) => true,
            _ => false,
        }
    }

    fn assign(&mut self, id: VariableId, varies: bool, context: Context) {
        if varies || context.conditions > self.declared_under.get(&id).copied().unwrap_or(0) {
            self.variables.insert(id);
        }
    }

    /// Returns whether it varies.
    fn expression(&mut self, expression: &Expression, mut context: Context) -> bool {
        let is_selective = matches!(
            &expression.kind,
            Kind::Conditional(..) | Kind::Binary(BinaryOperator::And | BinaryOperator::Or, ..)
        );
        let mut operands = Vec::new();
        Node::Expression(expression).for_each_child(&mut |child| match child {
            Node::Statement(inner) => self.statement(inner, context),
            Node::Expression(inner) => {
                operands.push(self.expression(inner, context));
                context.conditions += u32::from(is_selective && operands == [true]);
            }
        });
        let varies = operands.contains(&true);
        match &expression.kind {
            Kind::Assign(_, target, _) | Kind::Step { target, .. } => {
                target.root().into_iter().for_each(|id| self.assign(id, varies, context))
            }
            Kind::Call(id, _) => {
                let parameters = self.program[*id].parameters.iter().zip(operands);
                self.variables.extend(parameters.filter(|it| it.1).map(|it| *it.0));
            }
            _ => {}
        }
        varies || self.varies_itself(expression)
    }

    fn statement(&mut self, statement: &Statement, mut context: Context) {
        let address = super::sites::key(statement);
        match &statement.kind {
            StatementKind::Declaration(id, initializer) => {
                self.declared_under.insert(*id, context.conditions);
                for value in initializer.iter().flat_map(Initializer::expressions) {
                    let varies = self.expression(value, context);
                    self.assign(*id, varies, context);
                }
            }
            StatementKind::If(test, yes, no) => {
                context.conditions += u32::from(self.expression(test, context));
                [yes].into_iter().chain(no).for_each(|it| self.statement(it, context));
            }
            StatementKind::Switch(value, body) => {
                context.conditions += u32::from(
                    self.expression(value, context) || self.left_early.contains(&address),
                );
                context.targets[1] = (address, context.conditions);
                self.statement(body, context);
            }
            StatementKind::Loop(it) => {
                it.start.iter().for_each(|it| self.statement(it, context));
                context.conditions += u32::from(self.left_early.contains(&address));
                if it.condition.as_ref().is_some_and(|it| self.expression(it, context)) {
                    self.left_early.insert(address);
                }
                context.targets = [(address, context.conditions); 2];
                self.statement(&it.body, context);
                it.step.iter().for_each(|it| _ = self.expression(it, context));
            }
            StatementKind::Break | StatementKind::Continue => {
                let (target, conditions) =
                    context.targets[usize::from(matches!(statement.kind, StatementKind::Break))];
                self.left_early.extend((context.conditions > conditions).then_some(target));
            }
            StatementKind::Return(Some(value)) => {
                let varies = self.expression(value, context) || context.conditions > 0;
                self.results.extend(varies.then_some(context.function));
            }
            _ => Node::Statement(statement).for_each_child(&mut |child| match child {
                Node::Statement(inner) => self.statement(inner, context),
                Node::Expression(inner) => _ = self.expression(inner, context),
            }),
        }
    }
}
