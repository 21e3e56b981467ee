//! Evaluates a user's expression at a stop.

use super::log::Word;
use super::pass::{DEPTH, ITEM, LOG, Recorder, if_logging, word};
use super::values::is_plain;
use super::{Outline, Plan, Role, Site, StopId};
use crate::rewrite::Pass;
use crate::syntax::builtins::{self, Effect};
use crate::syntax::*;

/// The most variables by which a probe's run is compared with the record.
const COMPARED_VARIABLES: usize = 32;

#[derive(Clone)]
pub enum Query {
    Value(Expression),
    /// The bytes after a pointer: the first one's offset, and their number.
    Memory(Expression, i64, u64),
}

/// What an expression is for, which decides the types that it may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Print,
    Condition,
    Watch,
}

fn changes_memory(expression: &Expression) -> bool {
    match &expression.kind {
        ExpressionKind::Assign(..) | ExpressionKind::Step { .. } => true,
        ExpressionKind::BuiltinCall(name, arguments) => match builtins::effect(name, arguments) {
            Effect::Memory(uses) => uses.iter().any(|it| it.mode.writes()),
            Effect::Image(used) => used.is_write,
            _ => false,
        },
        _ => false,
    }
}

/// Whether it is a call that a whole work-group or sub-group must make together.
fn is_collective(expression: &Expression) -> bool {
    let ExpressionKind::BuiltinCall(name, arguments) = &expression.kind else { return false };
    matches!(
        builtins::effect(name, arguments),
        Effect::WorkGroup | Effect::SubGroup | Effect::Barrier
    )
}

fn callees(expression: &Expression) -> impl Iterator<Item = FunctionId> {
    let all = Node::Expression(expression).expressions();
    all.filter_map(|it| if let ExpressionKind::Call(id, _) = it.kind { Some(id) } else { None })
}

impl Outline {
    /// Reads a user's expression where a work-item is at a stop, and refuses one that a probe cannot evaluate.
    pub fn expression(
        &mut self,
        snippet: &Snippet,
        stop: StopId,
        usage: Usage,
    ) -> Result<Expression, Unreadable> {
        let (scope, place, function) = (self.visible(stop), self[stop].place, self[stop].function);
        let expression = self.program.expression(snippet, &scope, place)?;
        let (program, ty) = (&self.program, &expression.ty);
        let all = || Node::Expression(&expression).expressions();
        let is_unknown = |it: &&Expression| {
            matches!(it.kind, ExpressionKind::Predefined(_)) && it.ty.is_unknown()
        };
        let (quoted, described) = (program.quote(&expression), program.describe(&ty.value()));
        let refusal = if let Some(name) = all().find(|it| is_unknown(it) && ty.is_unknown()) {
            format!("`{}` is not declared before {}", program.quote(name), self.line_name(place))
        } else if let Some(change) = all().find(|it| changes_memory(it)) {
            format!("`{}` would change what the kernel computes", program.quote(change))
        } else if program.reached(&Vec::from_iter(callees(&expression)))?.contains(&function) {
            format!("`{}` would call itself, which OpenCL does not allow", program[function].name)
        } else if usage == Usage::Condition && ty.is_vector() {
            format!("`{quoted}` is a vector; put it in any() or all()")
        } else if ty.is_unknown() && usage != Usage::Condition {
            format!("the type of `{quoted}` is unknown; cast it, as in (float){quoted}")
        } else if usage == Usage::Watch && (!is_plain(ty) || ty.is_pointer()) {
            format!("`{quoted}` is a {described}, and a watch takes a number or a vector")
        } else if !ty.is_unknown() && program.size_of(ty).is_none() && !ty.is_array() {
            format!("`{quoted}` is a {described}, which has no value to show")
        } else {
            return Ok(expression);
        };
        Err(Unreadable::new(refusal))
    }
}

impl Query {
    pub fn expression(&self) -> &Expression {
        let (Self::Value(expression) | Self::Memory(expression, ..)) = self;
        expression
    }
}

impl Plan {
    /// The functions and the variables that its expressions use.
    pub(super) fn needs(&self, program: &Program) -> (Vec<FunctionId>, Vec<VariableId>) {
        let expressions: Vec<_> = match self {
            Self::Record { .. } => Vec::new(),
            Self::Condition(all) => all.iter().filter_map(|it| it.1.as_ref()).collect(),
            Self::Print(_, all) => all.iter().map(Query::expression).collect(),
            Self::Watch(_, expression) => vec![expression],
        };
        let all = expressions.iter().flat_map(|it| Node::Expression(it).expressions());
        let variables = all.filter_map(|it| {
            if let ExpressionKind::Variable(id) = it.kind { Some(id) } else { None }
        });
        let variables = variables.filter(|&it| program[it].storage == Storage::Program).collect();
        (expressions.into_iter().flat_map(callees).collect(), variables)
    }
}

impl Recorder<'_> {
    /// Taking the addresses of variables keeps them out of registers, so only some plans do it.
    pub fn locates_pointers(&self) -> bool {
        match self.plan {
            Plan::Print(_, all) => {
                all.iter().any(|it| matches!(it, Query::Value(value) if value.ty.is_pointer()))
            }
            plan => matches!(plan, Plan::Record { .. }),
        }
    }

    /// Logs variables that surely have values, to show whether this run has gone as the recorded one did.
    fn state(&mut self, stop: StopId) -> Vec<String> {
        let (outline, mut all) = (self.outline, self.outline.visible(stop));
        all.retain(|&it| {
            outline.is_initialised(it) && outline.program[it].ty.as_numbers().is_some()
        });
        // Another use of a product could keep it from being fused, and so make this run differ.
        let products = super::products::holders(&outline.program[self.function]);
        all.retain(|it| !products.contains(it));
        all.into_iter().rev().take(COMPARED_VARIABLES).filter_map(|it| self.variable(it)).collect()
    }

    /// The text of an expression that only some work-items evaluate. If it calls a function that all must
    /// call together, it is evaluated by all, in `before`.
    fn operand(&mut self, expression: &Expression, before: &mut Vec<String>) -> String {
        let (program, text) = (self.program(), self.expression(expression));
        let reached = program.reached(&Vec::from_iter(callees(expression))).unwrap_or_default();
        let mut all = Node::Expression(expression)
            .expressions()
            .chain(reached.iter().flat_map(|&it| program[it].expressions()));
        if !is_plain(&expression.ty) || !all.any(is_collective) {
            return format!("({text})");
        }
        let copy = self.temporary(&expression.ty);
        before.push(format!("{copy} = ({text})"));
        copy
    }

    fn answer(&mut self, index: usize, query: &Query, before: &mut Vec<String>) -> Option<String> {
        let (role, expression) = (Role::Answer(index), query.expression());
        let (text, ty, place) =
            (self.operand(expression, before), &expression.ty, expression.place);
        match query {
            Query::Memory(_, first, count) => {
                let space = ty.pointee()?.space().unwrap_or(AddressSpace::Private);
                let byte = Type::from(Scalar::UChar).or_in(space);
                let pointer =
                    format!("({}){text} + {first}", self.program().declare(&byte.pointer(), ""));
                self.bytes(role, &pointer, &byte.array(Some(*count)), place)
            }
            // Only an extension allows a value of this type.
            Query::Value(_)
                if ty.kind == TypeKind::Scalar(Scalar::Half)
                    && ty.space() != Some(AddressSpace::Private)
                    && expression.is_lvalue() =>
            {
                self.bytes(role, &format!("&{text}"), ty, place)
            }
            Query::Value(_) if is_plain(ty) || expression.is_lvalue() => {
                self.value(role, &text, ty, place)
            }
            Query::Value(_) if ty.is_array() => self.bytes(role, &text, ty, place),
            Query::Value(_) => {
                let copy = self.temporary(ty);
                Some(format!("{copy} = {text}, {}", self.value(role, &copy, &ty.value(), place)?))
            }
        }
    }

    /// What runs at a stop, if the plan has a probe there.
    pub fn probe(&mut self, stop: StopId) -> Option<String> {
        let ([visits, visit], mut all) = ([Word::Visits, Word::Visit].map(word), Vec::new());
        let last = match self.plan {
            Plan::Condition(conditions) => {
                let condition = conditions.iter().find(|it| it.0 == stop)?.1.as_ref();
                let condition =
                    condition.map_or("1".into(), |it| format!("({}) != 0", self.expression(it)));
                let notes =
                    [vec![self.put(Site::Met, "0", &visits)], self.state(stop)].concat().join(", ");
                all.push(if_logging(&format!("++{visits}")));
                format!(
                    "{condition} ? (__ct_d_mark({LOG}, {ITEM}), {DEPTH} && {visits} >= {visit} ? ({notes}, 0) : 0) : 0"
                )
            }
            Plan::Print(at, queries) if *at == stop => {
                let mut notes =
                    [vec![self.put(Site::Met, "0", &visits)], self.state(stop)].concat();
                notes.extend(
                    queries
                        .iter()
                        .enumerate()
                        .filter_map(|(index, it)| self.answer(index, it, &mut all)),
                );
                format!("{DEPTH} && ++{visits} == {visit} ? ({}, 0) : 0", notes.join(", "))
            }
            Plan::Watch(at, expression) if *at == stop => {
                let is_bool = expression.ty.kind == TypeKind::Scalar(Scalar::Bool);
                let ty = if is_bool {
                    "uchar".into()
                } else {
                    self.program().declare(&expression.ty.value(), "")
                };
                let slot = format!(
                    "((__global {ty} *)((__global uchar *){LOG} + {}))[{ITEM}]",
                    word(Word::ValuesAt)
                );
                format!(
                    "__ct_d_is_watched({LOG}, {ITEM}) ? ({slot} = {}, 0) : 0",
                    self.operand(expression, &mut all)
                )
            }
            _ => return None,
        };
        all.push(last);
        Some(format!("({})", all.join(", ")))
    }
}
