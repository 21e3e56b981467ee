//! Reads literals, and evaluates constant expressions.

use super::{
    BinaryOperator, Dialect, Expression, ExpressionKind, Program, Scalar, Type, TypeQuery,
    UnaryOperator, builtins,
};

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Real(f64),
}

impl Number {
    fn real(self) -> f64 {
        match self {
            Self::Integer(it) => it as f64,
            Self::Real(it) => it,
        }
    }

    fn converted(self, ty: &Type) -> Option<Self> {
        let (scalar, 1) = ty.as_numbers()? else { return None };
        let whole = match (scalar, self) {
            (Scalar::Half, _) => return None,
            (Scalar::Float, _) => return Some(Self::Real((self.real() as f32).into())),
            (Scalar::Double, _) => return Some(Self::Real(self.real())),
            (Scalar::Bool, _) => (self.real() != 0.0).into(),
            (_, Self::Integer(it)) => it,
            (_, Self::Real(it)) => it as i128,
        };
        let spare = 128 - 8 * scalar.size();
        let top = whole << spare;
        Some(Self::Integer(if scalar.is_unsigned() {
            (top as u128 >> spare) as i128
        } else {
            top >> spare
        }))
    }
}

/// The bytes between the quotes of one or more literals.
pub fn unescaped(text: &str) -> Vec<u8> {
    let (mut rest, mut bytes, mut quote) = (text.as_bytes(), Vec::new(), None);
    let digits = |rest: &mut &[u8], radix, most| {
        let count =
            rest.iter().take(most).take_while(|&&it| char::from(it).is_digit(radix)).count();
        let digits = rest
            .split_off(..count)
            .unwrap_or_default()
            .iter()
            .filter_map(|&it| char::from(it).to_digit(radix));
        digits.fold(0_u8, |value, digit| value.wrapping_mul(radix as u8).wrapping_add(digit as u8))
    };
    while let Some(&byte) = rest.split_off_first() {
        match (quote, byte) {
            (None, _) => quote = Some(byte).filter(|it| b"\"'".contains(it)),
            (Some(open), _) if byte == open => quote = None,
            (_, b'\\') if matches!(rest.first(), Some(b'0'..=b'7')) => {
                bytes.push(digits(&mut rest, 8, 3))
            }
            (_, b'\\') => match rest.split_off_first() {
                Some(b'x') => bytes.push(digits(&mut rest, 16, usize::MAX)),
                Some(&letter) => bytes.push(
                    b"abtnvfr"
                        .iter()
                        .position(|&it| it == letter)
                        .map_or(letter, |at| 7 + at as u8),
                ),
                None => {}
            },
            _ => bytes.push(byte),
        }
    }
    bytes
}

fn is_real(text: &str) -> bool {
    let marks: &[char] = if text.starts_with("0x") { &['.', 'p'] } else { &['.', 'e'] };
    text.contains(marks)
}

/// The value of an integer literal in lower case, and its type.
fn integer(text: &str) -> Option<(u128, Scalar)> {
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let value = u128::from_str_radix(digits, radix).ok()?;
    let sizes = [4, 8, 16].into_iter().skip(suffix.matches('l').count());
    let types =
        sizes.flat_map(|size| [false, true].map(|is_unsigned| Scalar::integer(size, is_unsigned)));
    let mut allowed = types.filter(|it| match suffix.contains('u') {
        true => it.is_unsigned(),
        false => radix != 10 || !it.is_unsigned(),
    });
    let fits =
        |it: &Scalar| value <= u128::MAX >> (128 - 8 * it.size() + u64::from(!it.is_unsigned()));
    Some((value, allowed.find(fits)?))
}

/// The type of a literal that is no string.
pub fn literal_type(text: &str, dialect: &Dialect) -> Option<Scalar> {
    let text = text.to_ascii_lowercase();
    match text.chars().last()? {
        '\'' => Some(Scalar::Int),
        _ if !is_real(&text) => integer(&text).map(|(_, scalar)| scalar),
        'f' => Some(Scalar::Float),
        'h' => Some(Scalar::Half),
        'l' => None,
        _ => Some(if dialect.has_double_literals { Scalar::Double } else { Scalar::Float }),
    }
}

fn literal(text: &str) -> Option<Number> {
    if text.starts_with('\'') {
        let [byte] = unescaped(text)[..] else { return None };
        return Some(Number::Integer((byte as i8).into()));
    }
    let text = text.to_ascii_lowercase();
    match is_real(&text) {
        true => text.trim_end_matches('f').parse().ok().map(Number::Real),
        false => integer(&text).map(|(value, _)| Number::Integer(value as i128)),
    }
}

fn operate(operator: BinaryOperator, left: Number, right: Number, bits: u64) -> Option<Number> {
    use BinaryOperator::*;
    let order = match (left, right) {
        (Number::Integer(left), Number::Integer(right)) => left.cmp(&right),
        _ => left.real().partial_cmp(&right.real())?,
    };
    let whole = match (operator, left, right) {
        (Equal, ..) => order.is_eq().into(),
        (NotEqual, ..) => order.is_ne().into(),
        (Less, ..) => order.is_lt().into(),
        (Greater, ..) => order.is_gt().into(),
        (LessOrEqual, ..) => order.is_le().into(),
        (GreaterOrEqual, ..) => order.is_ge().into(),
        (_, Number::Integer(left), Number::Integer(right)) => match operator {
            BitOr => left | right,
            BitXor => left ^ right,
            BitAnd => left & right,
            ShiftLeft => left << (right & i128::from(bits - 1)),
            ShiftRight => left >> (right & i128::from(bits - 1)),
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Multiply => left.wrapping_mul(right),
            Divide => left.checked_div(right)?,
            _ => left.checked_rem(right)?,
        },
        (Add, ..) => return Some(Number::Real(left.real() + right.real())),
        (Subtract, ..) => return Some(Number::Real(left.real() - right.real())),
        (Multiply, ..) => return Some(Number::Real(left.real() * right.real())),
        (Divide, ..) => return Some(Number::Real(left.real() / right.real())),
        _ => return None,
    };
    Some(Number::Integer(whole))
}

impl Program {
    /// The value of a constant expression of an integer type.
    pub fn integer_value(&self, expression: &Expression) -> Option<i128> {
        if let Number::Integer(value) = self.number(expression)? { Some(value) } else { None }
    }

    /// The value that a variable of an integer type gets from a constant expression.
    pub(super) fn initial_value(&self, expression: &Expression, ty: &Type) -> Option<i128> {
        if let Number::Integer(value) = self.number(expression)?.converted(ty)? {
            Some(value)
        } else {
            None
        }
    }

    fn number(&self, expression: &Expression) -> Option<Number> {
        use ExpressionKind::*;
        let holds = |it: &Expression| Some(self.number(it)?.real() != 0.0);
        let truth = |holds: bool| Number::Integer(holds.into());
        let value = match &expression.kind {
            Literal(text) => literal(text)?,
            Enumerator(_, value) => Number::Integer((*value).into()),
            Variable(id) => Number::Integer(self[*id].constant?),
            Predefined(name) => Number::Integer(builtins::constant(name)?.1?),
            Cast(operand) | Unary(UnaryOperator::Plus, operand) => self.number(operand)?,
            Unary(UnaryOperator::Not, operand) => truth(!holds(operand)?),
            Unary(UnaryOperator::Complement, operand) => {
                Number::Integer(!self.integer_value(operand)?)
            }
            Unary(UnaryOperator::Negate, operand) => match self.number(operand)? {
                Number::Integer(it) => Number::Integer(it.wrapping_neg()),
                Number::Real(it) => Number::Real(-it),
            },
            Binary(BinaryOperator::Or, left, right) => truth(holds(left)? || holds(right)?),
            Binary(BinaryOperator::And, left, right) => truth(holds(left)? && holds(right)?),
            Binary(operator, left, right) => {
                let as_number =
                    if operator.is_comparison() { BinaryOperator::Add } else { *operator };
                let common = super::typing::binary(as_number, &left.ty, &right.ty, &self.dialect);
                let (left, right) = (
                    self.number(left)?.converted(&common)?,
                    self.number(right)?.converted(&common)?,
                );
                operate(*operator, left, right, 8 * self.size_of(&common)?)?
            }
            Conditional(test, yes, no) => self.number(if holds(test)? { yes } else { no })?,
            Query(TypeQuery::Size, ty) => Number::Integer(self.size_of(ty)?.into()),
            Query(TypeQuery::Alignment, ty) => Number::Integer(self.alignment_of(ty)?.into()),
            Query(TypeQuery::VectorStep, ty) => {
                Number::Integer(ty.as_numbers()?.1.next_power_of_two().into())
            }
            _ => return None,
        };
        value.converted(&expression.ty)
    }
}
