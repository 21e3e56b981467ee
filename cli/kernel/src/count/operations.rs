//! Counts the arithmetic in a source, and finds the constants that make it compute with doubles.
//!
//! Comparisons, conversions, negations and arithmetic on constants are not counted.

use super::{Counting, Number};
use crate::syntax::BinaryOperator::{self, *};
use crate::syntax::{Expression, ExpressionKind as Kind, Node, Place, Program, Scalar, Type};

/// Functions that take many instructions, or a unit of their own. So do their `native_` and `half_` forms.
const SLOW_FUNCTIONS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt cos cosh \
    cospi erf erfc exp exp2 exp10 expm1 fmod hypot lgamma log log2 log10 log1p pow powr pown remainder rootn \
    rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma divide recip";

/// Functions that take one instruction, and are one operation.
const QUICK_FUNCTIONS: &str = "abs abs_diff add_sat bitselect ceil clz copysign ctz degrees fdim floor fmax fmin \
    hadd ldexp max min mul24 mul_hi popcount radians rhadd rint rotate round sign step sub_sat trunc";

fn is_among(name: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == name)
}

/// What a type holds, and how many.
fn numbers(ty: &Type) -> Option<(Number, u64)> {
    let (scalar, components) = ty.as_numbers()?;
    let number = match scalar {
        Scalar::Half => Number::Half,
        Scalar::Float => Number::Float,
        Scalar::Double => Number::Double,
        _ => Number::Integer,
    };
    Some((number, components.into()))
}

fn is_double(ty: &Type) -> bool {
    numbers(ty).is_some_and(|it| it.0 == Number::Double)
}

pub(super) fn is_constant(program: &Program, expression: &Expression) -> bool {
    match &expression.kind {
        Kind::Literal(_) | Kind::Enumerator(..) | Kind::Predefined(_) | Kind::Query(..) => true,
        Kind::Variable(id) => program[*id].constant.is_some(),
        Kind::Unary(_, inner) | Kind::Cast(inner) => is_constant(program, inner),
        Kind::Binary(_, left, right) => is_constant(program, right) && is_constant(program, left),
        Kind::Conditional(test, yes, no) => {
            [test, yes, no].iter().all(|it| is_constant(program, it))
        }
        Kind::VectorLiteral(all) => all.iter().all(|it| is_constant(program, it)),
        _ => false,
    }
}

/// The operator of a node that is arithmetic, with its operands. An increment has its target twice.
fn arithmetic(expression: &Expression) -> Option<(BinaryOperator, [&Expression; 2])> {
    match &expression.kind {
        Kind::Binary(it, ..) if it.is_comparison() || it.is_logical() => None,
        Kind::Binary(it, left, right) | Kind::Assign(Some(it), left, right) => {
            Some((*it, [left, right]))
        }
        Kind::Step { target, .. } => Some((Add, [target, target])),
        _ => None,
    }
}

/// Whether a node itself is something that a block counts.
pub(super) fn is_work(program: &Program, expression: &Expression) -> bool {
    matches!(&expression.kind, Kind::BuiltinCall(name, _) if !name.starts_with("get_"))
        || (arithmetic(expression).is_some() && !is_constant(program, expression))
}

/// Whether one instruction does both this operation and that of an operand: a multiply-add, or for
/// integers also three additions or three logical operations.
fn is_fused(program: &Program, expression: &Expression) -> bool {
    let Some((outer, operands)) = arithmetic(expression) else { return false };
    let is_integer = !expression.ty.is_floating();
    operands.into_iter().any(|operand| {
        let Kind::Binary(inner, ..) = operand.kind else { return false };
        let fits = match (outer, inner) {
            (Add | Subtract, Multiply) => true,
            (Add | Subtract, Add | Subtract | ShiftLeft) => is_integer,
            (BitAnd | BitOr | BitXor, BitAnd | BitOr | BitXor) => true,
            _ => false,
        };
        fits && operand.ty.is_floating() != is_integer
            && !is_constant(program, operand)
            && !is_fused(program, operand)
    })
}

impl Counting<'_> {
    fn count(
        &mut self,
        place: Place,
        number: Number,
        [operations, instructions]: [u64; 2],
        slow: Option<(&str, u64)>,
    ) {
        if number == Number::Integer && self.skips_integers && slow.is_none() {
            return;
        }
        let widening =
            if number == Number::Double { self.widening_constants.clone() } else { Vec::new() };
        let work = self.work(place);
        work.operations[number as usize] += operations;
        work.instructions[number as usize] += instructions;
        if let Some((name, calls)) = slow {
            *work.functions.entry((name.into(), number)).or_default() += calls;
        }
        work.widened_operations += if widening.is_empty() { 0 } else { operations };
        work.widening_constants.extend(widening);
    }

    pub(super) fn count_operator(&mut self, expression: &Expression) -> Option<()> {
        let (operator, [left, right]) = arithmetic(expression)?;
        let (mut number, count) = numbers(&expression.ty)?;
        // `x *= y` computes in the type of `y`, if that is the wider.
        if matches!(expression.kind, Kind::Assign(..)) && count == 1 && right.ty.is_floating() {
            let other = numbers(&right.ty)?.0;
            number = if left.ty.is_floating() { number.max(other) } else { other };
        }
        if matches!(operator, Divide | Remainder) && !is_constant(self.program, right) {
            self.count(expression.place, number, [count, 0], Some(("/", count)));
        } else {
            let instructions = if is_fused(self.program, expression) { 0 } else { count };
            self.count(expression.place, number, [count, instructions], None);
        }
        Some(())
    }

    pub(super) fn count_function(
        &mut self,
        call: &Expression,
        name: &str,
        arguments: &[Expression],
    ) -> Option<()> {
        let number = numbers(&call.ty)?.0;
        let n = arguments.iter().filter_map(|it| numbers(&it.ty)).map(|it| it.1).max()?;
        if arguments.iter().all(|it| is_constant(self.program, it)) {
            return None;
        }
        let is_square = |it: &Expression| matches!(&it.kind, Kind::Literal(text) if text.trim_end_matches(['f', 'F']).parse() == Ok(2.0));
        let (counts, slow) = match name.trim_start_matches("fast_") {
            "pow" | "pown" | "powr" if arguments.last().is_some_and(is_square) => ([n, n], None),
            "fma" | "mad" | "mad24" | "mad_hi" | "mad_sat" => ([2 * n, n], None),
            "clamp" => ([2 * n, 2 * n], None),
            "mix" => ([3 * n, 2 * n], None),
            "cross" => ([9, 6], None),
            "dot" => ([2 * n - 1, n], None),
            "length" => ([2 * n, n], Some(("sqrt", 1))),
            "distance" => ([3 * n, 2 * n], Some(("sqrt", 1))),
            "normalize" => ([3 * n, 2 * n], Some(("rsqrt", 1))),
            _ if is_among(name, QUICK_FUNCTIONS) => ([n, n], None),
            _ if is_among(
                name.trim_start_matches("native_").trim_start_matches("half_"),
                SLOW_FUNCTIONS,
            ) =>
            {
                ([n, 0], Some((name, n)))
            }
            _ => return None,
        };
        self.count(call.place, number, counts, slow);
        Some(())
    }

    /// Decides whether the doubles of a statement are an accident: it computes with them, although only its
    /// constants are doubles. `result` is the type that its value is given.
    pub(super) fn look_for_doubles(&mut self, values: &[&Expression], result: Option<&Type>) {
        let all = values.iter().flat_map(|it| Node::Expression(it).expressions());
        let (mut is_wanted, mut operations) =
            (result.is_some_and(|it| is_double(it.innermost())), 0);
        self.widening_constants.clear();
        for expression in all.filter(|it| is_double(&it.ty)) {
            match &expression.kind {
                Kind::Literal(text) | Kind::Predefined(text) => {
                    self.widening_constants.push(text.to_string())
                }
                Kind::Unary(..) | Kind::Conditional(..) => {}
                Kind::BuiltinCall(name, _) if name.contains("double") => is_wanted = true,
                Kind::Binary(..) | Kind::BuiltinCall(..) => {
                    operations += usize::from(!is_constant(self.program, expression))
                }
                _ => is_wanted = true,
            }
        }
        // One operation with a constant that a float holds exactly rounds the same in floats, and compilers know.
        let is_compound = values.iter().any(|it| matches!(it.kind, Kind::Assign(Some(_), ..)));
        let is_exact = |text: &String| text.parse().is_ok_and(|it: f64| f64::from(it as f32) == it);
        let is_narrowed = operations + usize::from(is_compound) <= 1
            && self.widening_constants.iter().all(is_exact);
        if is_wanted || is_narrowed {
            self.widening_constants.clear();
        }
        self.counted.wants_doubles |= is_wanted;
    }
}
