//! The types that OpenCL C gives to the results of operators.

use super::{
    AddressSpace, BinaryOperator, Dialect, Qualifiers, Scalar, Type, TypeKind, UnaryOperator,
};

fn unknown() -> Type {
    TypeKind::Unknown.into()
}

fn promoted(ty: &Type) -> Type {
    match ty.as_numbers() {
        Some((scalar, 1)) => scalar.max(Scalar::Int).into(),
        Some(_) => ty.value(),
        None => unknown(),
    }
}

/// The result of the usual arithmetic conversions.
fn common(left: &Type, right: &Type) -> Type {
    match (left.as_numbers(), right.as_numbers()) {
        (Some((_, 2..)), _) => left.value(),
        (_, Some((_, 2..))) => right.value(),
        (Some((left, _)), Some((right, _))) => left.max(right).max(Scalar::Int).into(),
        _ => unknown(),
    }
}

/// The type of a test of such operands: `int`, or a vector of signed integers of their size.
pub fn truth(operand: &Type) -> Type {
    match operand.kind {
        TypeKind::Vector(scalar, components) => {
            Type::numbers(Scalar::integer(scalar.size(), false), components)
        }
        TypeKind::Unknown => unknown(),
        _ => Scalar::Int.into(),
    }
}

pub fn unary(operator: UnaryOperator, operand: &Type) -> Type {
    if operator == UnaryOperator::Not { truth(operand) } else { promoted(operand) }
}

pub fn binary(operator: BinaryOperator, left: &Type, right: &Type, dialect: &Dialect) -> Type {
    if operator.is_comparison() || operator.is_logical() {
        return truth(if left.is_vector() || (left.is_unknown() && !right.is_vector()) {
            left
        } else {
            right
        });
    }
    match (left.pointee(), right.pointee()) {
        (Some(_), Some(_)) => Scalar::integer(dialect.pointer_bytes, false).into(),
        (Some(_), _) => left.value(),
        (_, Some(_)) => right.value(),
        _ if matches!(operator, BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight) => {
            promoted(left)
        }
        _ => common(left, right),
    }
}

/// An arm that is a null pointer constant is given as an integer.
pub fn conditional(test: &Type, yes: &Type, no: &Type) -> Type {
    match (yes.pointee(), no.pointee(), yes.as_numbers(), no.as_numbers(), test.as_numbers()) {
        (Some(one), Some(other), ..) => {
            let space = if one.space() == other.space() {
                one.space()
            } else {
                Some(AddressSpace::Generic)
            };
            let (first, second) =
                if other.kind == TypeKind::Void { (other, one) } else { (one, other) };
            first.qualified(Qualifiers { space, alignment: None, ..second.qualifiers }).pointer()
        }
        (Some(_), ..) => yes.value(),
        (_, Some(_), ..) => no.value(),
        (.., Some((yes, 1)), Some((no, 1)), Some((_, components @ 2..))) => {
            Type::numbers(yes.max(no), components)
        }
        (.., Some((_, 1)), Some((_, 1)), _) if test.is_unknown() => unknown(),
        (.., Some(_), _, _) | (.., Some(_), _) => common(yes, no),
        _ if no.is_unknown() => unknown(),
        _ => yes.value(),
    }
}

impl super::Expression {
    /// The components that a swizzle selects, in order.
    pub fn selected_components(&self) -> Option<Vec<u8>> {
        let super::ExpressionKind::Swizzle(base, name) = &self.kind else { return None };
        swizzle(name, base.ty.as_numbers()?.1)
    }
}

/// The components that a name selects from a vector with so many.
pub fn swizzle(name: &str, components: u8) -> Option<Vec<u8>> {
    let room = components.next_power_of_two();
    let selected: Vec<_> = match name {
        "lo" => (0..room / 2).collect(),
        "hi" => (room / 2..room).collect(),
        "even" => (0..room).step_by(2).collect(),
        "odd" => (1..room).step_by(2).collect(),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => {
                digits.chars().map(|c| c.to_digit(16).map(|it| it as u8)).collect::<Option<_>>()?
            }
            None => name
                .chars()
                .map(|c| "xyzwrgba".find(c).map(|it| it as u8 % 4))
                .collect::<Option<_>>()?,
        },
    };
    (matches!(selected.len(), 1..=4 | 8 | 16) && selected.iter().all(|&it| it < room))
        .then_some(selected)
}
