//! Logs the value of each operator, call and read, so that two devices can be compared.
//!
//! A compiler may compute `a * b + c` with one rounding, but not if the product is kept. So such a product
//! is not logged, and the sum has the three operands.

use super::pass::Recorder;
use super::values::is_plain;
use super::{Role, Site, stores};
use crate::rewrite::{Lvalue, Pass};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::builtins::{self, Effect};
use crate::syntax::{Expression, Node};

/// Whether it is a call whose value may depend on what other work-items do.
fn is_shared(expression: &Expression) -> bool {
    let Kind::BuiltinCall(name, arguments) = &expression.kind else { return false };
    match builtins::effect(name, arguments) {
        Effect::WorkGroup | Effect::SubGroup => true,
        Effect::Memory(uses) => uses.iter().any(|it| it.mode.reads()),
        _ => false,
    }
}

impl Recorder<'_> {
    /// Constants stay as they are, since a compiler may need to know them.
    fn has_result(&self, expression: &Expression) -> bool {
        let varies = |it: &Expression| {
            matches!(it.kind, Kind::Variable(_) | Kind::Call(..) | Kind::BuiltinCall(..))
        };
        is_plain(&expression.ty)
            && !expression.ty.is_pointer()
            && !matches!(
                expression.kind,
                Kind::Assign(..) | Kind::Step { .. } | Kind::Comma(..) | Kind::Statements(_)
            )
            && !self.products.may_fuse(expression)
            && Node::Expression(expression).expressions().any(varies)
            && self.program().integer_value(expression).is_none()
    }

    pub fn with_result(&mut self, expression: &Expression) -> String {
        self.products.note_terms(expression);
        let (program, first_site, first_operand) =
            (self.program(), self.sites.len(), self.operands.len());
        let is_shared_memory = |it: &Lvalue| !it.is_subscripted && stores::is_shared(&it.object.ty);
        let text = if !self.has_result(expression) {
            self.with_stores(expression)
        } else {
            let shared = Lvalue::of(program, expression).filter(is_shared_memory);
            let read = shared.and_then(|it| {
                Some((Role::Loaded { lanes: stores::lanes(program, &it) }, self.read(expression)?))
            });
            let (role, text) = read.unwrap_or_else(|| {
                (Role::Result { is_shared: is_shared(expression) }, self.with_stores(expression))
            });
            self.logged(role, &text, (&expression.ty, expression.place), None)
        };
        // The expression's own value is logged last. That of an assignment is the one that it stores.
        let is_logged = self.has_result(expression)
            || matches!(expression.kind, Kind::Assign(..) | Kind::Step { .. });
        let last = self.sites.len().checked_sub(1).filter(|&it| is_logged && it >= first_site);
        if let Some((last, Site::Value(site))) = last.map(|it| (it, &mut self.sites[it])) {
            (site.text, site.operands) =
                (program.quote(expression), self.operands.split_off(first_operand));
            self.operands.push(last);
        }
        text
    }
}
