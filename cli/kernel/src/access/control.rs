//! Walks a function's statements, and works out which work-items reach each.

use super::Access;
use super::polynomial::Polynomial;
use super::walk::Walk;
use crate::syntax::{
    BinaryOperator::*, Expression, ExpressionKind as E, Initializer, Loop, Statement,
    StatementKind as S, UnaryOperator,
};
use std::mem::replace;

const MAX_GUARDS: usize = 16;

/// The condition `less < more`, or `less <= more`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    pub less: Polynomial,
    pub more: Polynomial,
    pub is_strict: bool,
}

/// The conditions under which a statement is reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PathCondition {
    /// Only work-items that satisfy all of these reach the statement.
    pub guards: Vec<Guard>,
    /// Whether every work-item that satisfies them is certain to reach it.
    pub is_taken: bool,
}

/// How many statements of each kind the walk has passed, apart from those of finished loops and switches.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Jumps {
    returns: usize,
    breaks: usize,
    continues: usize,
}

impl Walk<'_> {
    /// The guards that stand for a comparison with this outcome.
    fn guards(&self, condition: &Expression, outcome: bool) -> Option<Vec<Guard>> {
        let E::Binary(operator, left, right) = &condition.kind else { return None };
        let (left, right) = (self.integer(left)?, self.integer(right)?);
        let guard = |less: &Polynomial, more: &Polynomial, is_strict| Guard {
            less: less.clone(),
            more: more.clone(),
            is_strict,
        };
        Some(match (operator, outcome) {
            (Less, true) | (GreaterOrEqual, false) => vec![guard(&left, &right, true)],
            (LessOrEqual, true) | (Greater, false) => vec![guard(&left, &right, false)],
            (Greater, true) | (LessOrEqual, false) => vec![guard(&right, &left, true)],
            (GreaterOrEqual, true) | (Less, false) => vec![guard(&right, &left, false)],
            (Equal, true) | (NotEqual, false) => {
                vec![guard(&left, &right, false), guard(&right, &left, false)]
            }
            _ => return None,
        })
    }

    /// Narrows a path to the work-items for which a condition has this outcome.
    fn assume(&self, condition: &Expression, outcome: bool, path: &mut PathCondition) {
        match (&condition.kind, outcome) {
            _ if self.is_unstructured || path.guards.len() >= MAX_GUARDS => path.is_taken = false,
            (E::Binary(And, left, right), true) | (E::Binary(Or, left, right), false) => {
                [left, right].into_iter().for_each(|part| self.assume(part, outcome, path))
            }
            (E::Unary(UnaryOperator::Not, inner), _) => self.assume(inner, !outcome, path),
            _ => match self.guards(condition, outcome) {
                Some(guards) => path.guards.extend(guards),
                None => path.is_taken = false,
            },
        }
    }

    /// Walks code that may be skipped.
    pub(super) fn optionally<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let (was_taken, jumps) = (replace(&mut self.path.is_taken, false), self.jumps);
        let (guards, counters) = (self.path.guards.len(), self.counters.take());
        let result = walk(self);
        self.path.guards.truncate(guards);
        (self.path.is_taken, self.counters) = (was_taken && self.jumps == jumps, counters);
        result
    }

    fn choice(&mut self, condition: &Expression, branches: [Option<&Statement>; 2]) -> bool {
        self.value(condition);
        let (before, jumps) = (self.path.clone(), self.jumps);
        let starts = [true, false].map(|outcome| {
            let mut path = before.clone();
            self.assume(condition, outcome, &mut path);
            path
        });
        let ends = starts.into_iter().zip(branches).filter_map(|(start, branch)| {
            self.path = start;
            branch.is_none_or(|it| self.statement(it, false)).then(|| self.path.clone())
        });
        let mut ends: Vec<_> = ends.collect();
        let goes_on = !ends.is_empty();
        self.path = ends.pop().filter(|_| ends.is_empty()).unwrap_or(PathCondition {
            is_taken: before.is_taken && self.jumps == jumps,
            ..before
        });
        goes_on
    }

    /// Counters are known for the first pass, so the path is that of the first pass.
    fn repetition(&mut self, it: &Loop) {
        let outer = self.counters.replace(Vec::new());
        it.start.iter().for_each(|statement| _ = self.statement(statement, false));
        let counters = self.counters.take().unwrap_or_default();
        let (mut path, jumps) = (self.path.clone(), self.jumps);
        if let Some(condition) = it.condition.as_ref().filter(|_| !it.tests_last) {
            self.value(condition);
            self.assume(condition, true, &mut path);
        }
        let before = replace(&mut self.path, path);
        self.statement(&it.body, false);
        // A `continue` comes here, whatever the guards after it.
        self.path = PathCondition { is_taken: false, ..before.clone() };
        for expression in it.step.iter().chain(it.condition.iter().filter(|_| it.tests_last)) {
            self.value(expression);
        }
        counters.into_iter().for_each(|id| self.forget(id));
        (self.jumps, self.counters) = (Jumps { returns: self.jumps.returns, ..jumps }, outer);
        self.path.is_taken = before.is_taken && self.jumps == jumps;
    }

    /// Returns false if no work-item goes on to the next statement. `gives_value` is for the statements of an
    /// expression.
    pub(super) fn statement(&mut self, statement: &Statement, gives_value: bool) -> bool {
        match &statement.kind {
            S::Expression(expression) if gives_value => self.lose(expression),
            S::Expression(expression) => _ = self.value(expression),
            S::Declaration(id, Some(Initializer::Value(value))) => _ = self.initialize(*id, value),
            S::Declaration(_, values) => {
                values.iter().flat_map(Initializer::expressions).for_each(|it| self.lose(it))
            }
            S::Block(all) => {
                return all.iter().filter(|it| !self.statement(it, false)).count() == 0;
            }
            S::If(condition, yes, no) => return self.choice(condition, [Some(yes), no.as_deref()]),
            S::Loop(it) => self.repetition(it),
            S::Switch(value, body) => {
                self.value(value);
                let outer = replace(&mut self.is_unstructured, true);
                self.optionally(|walk| {
                    let breaks = walk.jumps.breaks;
                    walk.statement(body, false);
                    walk.jumps.breaks = breaks;
                });
                self.is_unstructured = outer;
            }
            S::Return(_) | S::Break | S::Continue | S::Goto(_) => {
                if let S::Return(Some(value)) = &statement.kind {
                    self.lose(value);
                }
                *match statement.kind {
                    S::Break => &mut self.jumps.breaks,
                    S::Continue => &mut self.jumps.continues,
                    _ => &mut self.jumps.returns,
                } += 1;
                self.path.is_taken = false;
                return false;
            }
            S::Assembly(it) => {
                it.inputs.iter().chain(&it.outputs).for_each(|(_, operand)| self.lose(operand));
                it.outputs.iter().for_each(|(_, target)| _ = self.access(target, Access::Unknown));
            }
            S::Case(_) | S::Label(_) | S::Pragma(_) => {}
        }
        true
    }
}
