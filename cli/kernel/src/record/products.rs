//! Logs a floating-point product without using it.
//!
//! NVIDIA's compiler fuses `t = a * b; u = t + c;` into one operation with one rounding, but not if `t` has
//! another use. So the factors are kept, and a function that is not inlined multiplies them again for the log.

use super::outline::Anchor;
use super::pass::Recorder;
use crate::rewrite::Pass;
use crate::rewrite::expressions::{ASSIGNMENT, operand};
use crate::syntax::BinaryOperator::{Add, Multiply, Subtract};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::{
    Expression, Function, FunctionId, Initializer, Node, Statement, StatementKind, Type, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Products {
    /// The copies of the two factors, for each product that is logged so.
    factors: FxHashMap<Anchor, [String; 2]>,
    /// The variables that are given such a product, and the functions that return one.
    pub variables: FxHashSet<VariableId>,
    pub functions: FxHashSet<FunctionId>,
    /// The terms of sums that are products, or hold one.
    terms: FxHashSet<Anchor>,
}

/// The variables to which a function gives a floating-point product.
pub(super) fn holders(function: &Function) -> FxHashSet<VariableId> {
    let is_product =
        |it: &Expression| matches!(it.kind, Kind::Binary(Multiply, ..)) && it.ty.is_floating();
    let each = function.nodes().filter_map(|node| match node {
        Node::Statement(Statement {
            kind: StatementKind::Declaration(id, Some(Initializer::Value(value))),
            ..
        }) => is_product(value).then_some(*id),
        Node::Expression(Expression {
            kind: Kind::Assign(operator, target, value), ty, ..
        }) => {
            let multiplies =
                if operator.is_some() { *operator == Some(Multiply) } else { is_product(value) };
            target.root().ok().filter(|_| multiplies && ty.is_floating())
        }
        _ => None,
    });
    each.collect()
}

impl Products {
    /// Whether logging an expression's value could keep a compiler from fusing it.
    pub fn may_fuse(&self, expression: &Expression) -> bool {
        let anchor = Anchor::expression(expression);
        self.terms.contains(&anchor) || self.factors.contains_key(&anchor)
    }

    /// Finds the terms of a sum that are products, with or without a sign.
    pub fn note_terms(&mut self, sum: &Expression) {
        let terms = match &sum.kind {
            Kind::Binary(Add | Subtract, left, right) => vec![&**left, right],
            Kind::Assign(Some(Add | Subtract), _, value) => vec![&**value],
            _ => return,
        };
        for term in terms.into_iter().filter(|it| it.ty.is_floating()) {
            let signs = std::iter::successors(Some(term), |it| {
                if let Kind::Unary(_, inner) = &it.kind { Some(inner) } else { None }
            });
            let is_product = signs.clone().last().is_some_and(|it| match it.kind {
                Kind::Binary(Multiply, ..) => true,
                Kind::Variable(id) => self.variables.contains(&id),
                Kind::Call(id, _) => self.functions.contains(&id),
                _ => false,
            });
            self.terms.extend(signs.filter(|_| is_product).map(Anchor::expression));
        }
    }
}

impl Recorder<'_> {
    /// Two copies for factors of a type, and the call that multiplies them.
    pub fn factors(&mut self, ty: &Type) -> ([String; 2], String) {
        let (name, [one, other]) =
            (self.program().declare(&ty.value(), ""), [(); 2].map(|()| self.temporary(ty)));
        self.helpers.insert(format!(
            "__attribute__((noinline)) {name} __ct_d_times_{name}({name} one, {name} other) {{ return one * other; }}\n"
        ));
        let call = format!("__ct_d_times_{name}({one}, {other})");
        ([one, other], call)
    }

    /// If a value that is about to be printed is a product of this type, the text that computes it again.
    pub fn split_product(&mut self, value: &Expression, ty: &Type) -> Option<String> {
        let is_product = matches!(value.kind, Kind::Binary(Multiply, ..))
            && ty.is_floating()
            && ty.kind == value.ty.kind;
        let (factors, call) = (is_product && self.records()).then(|| self.factors(ty))?;
        self.products.factors.insert(Anchor::expression(value), factors);
        Some(call)
    }

    /// The text of a product that [`Self::split_product`] has seen.
    pub fn product(&mut self, expression: &Expression) -> Option<String> {
        let Kind::Binary(Multiply, left, right) = &expression.kind else { return None };
        let [one, other] = self.products.factors.get(&Anchor::expression(expression))?.clone();
        Some(format!(
            "(({one} = {}) * ({other} = {}))",
            operand(self, left, ASSIGNMENT),
            operand(self, right, ASSIGNMENT)
        ))
    }
}
