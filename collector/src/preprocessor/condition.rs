//! Evaluates the expression of an `#if`, in which some values are unknown.

use super::tokens::{Token, UNKNOWN};

const MAX_DEPTH: usize = 200;

/// The binary operators, from the lowest precedence to the highest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Conditions are computed in the widest integers, which have 128 bits in clang's OpenCL C.
#[derive(Clone, Copy)]
struct Integer {
    bits: i128,
    is_unsigned: bool,
}

impl From<bool> for Integer {
    fn from(holds: bool) -> Self {
        Self { bits: holds.into(), is_unsigned: false }
    }
}

/// None stands for a value that only the driver knows.
type Value = Option<Integer>;

struct Parser<'a> {
    rest: &'a [Token],
    depth: usize,
    is_malformed: bool,
}

fn number(text: &str) -> Value {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).to_ascii_lowercase();
    let (radix, digits) = match digits.strip_prefix("0x") {
        Some(digits) => (16, digits),
        None => (if digits.starts_with('0') { 8 } else { 10 }, &digits[..]),
    };
    let bits = u64::from_str_radix(digits, radix).ok()?.into();
    Some(Integer { bits, is_unsigned: text.contains(['u', 'U']) })
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let is_any = |holds: bool| [left, right].iter().flatten().any(|it| (it.bits != 0) == holds);
    match operator {
        "||" if is_any(true) => return Some(true.into()),
        "&&" if is_any(false) => return Some(false.into()),
        _ => {}
    }
    let is_shift = matches!(operator, "<<" | ">>");
    let is_unsigned = left?.is_unsigned || (right?.is_unsigned && !is_shift);
    let (left, right) = (left?.bits, right?.bits);
    let (whole, part) = (left as u128, right as u128);
    let order = if is_unsigned { whole.cmp(&part) } else { left.cmp(&right) };
    let bits = match operator {
        "||" | "&&" => return Some((operator == "&&").into()),
        "==" => return Some(order.is_eq().into()),
        "!=" => return Some(order.is_ne().into()),
        "<" => return Some(order.is_lt().into()),
        ">" => return Some(order.is_gt().into()),
        "<=" => return Some(order.is_le().into()),
        ">=" => return Some(order.is_ge().into()),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" if is_unsigned => whole.checked_shr(right.try_into().ok()?)? as i128,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" if is_unsigned => whole.checked_div(part)? as i128,
        "/" => left.checked_div(right)?,
        _ if is_unsigned => whole.checked_rem(part)? as i128,
        _ => left.checked_rem(right)?,
    };
    Some(Integer { bits, is_unsigned })
}

impl Parser<'_> {
    fn takes(&mut self, text: &str) -> bool {
        self.rest.first().is_some_and(|it| it.is(text)) && self.rest.split_off_first().is_some()
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Value) -> Value {
        self.depth += 1;
        self.is_malformed |= self.depth > MAX_DEPTH;
        let value = if self.is_malformed { None } else { parse(self) };
        self.depth -= 1;
        value
    }

    fn unary(&mut self) -> Value {
        let token = self.rest.split_off_first();
        self.is_malformed |= token.is_none();
        match &*token?.text {
            "!" => Some((self.nested(Self::unary)?.bits == 0).into()),
            "~" => self.nested(Self::unary).map(|it| Integer { bits: !it.bits, ..it }),
            "-" => {
                self.nested(Self::unary).map(|it| Integer { bits: it.bits.wrapping_neg(), ..it })
            }
            "+" => self.nested(Self::unary),
            "(" => {
                let value = self.nested(Self::choice);
                self.is_malformed |= !self.takes(")");
                value
            }
            UNKNOWN => {
                // It may be a function, such as `__has_include`.
                let mut depth = usize::from(self.takes("("));
                while depth > 0
                    && let Some(token) = self.rest.split_off_first()
                {
                    depth = depth + usize::from(token.is("(")) - usize::from(token.is(")"));
                }
                None
            }
            text => number(text),
        }
    }

    fn binary(&mut self, least: usize) -> Value {
        let mut left = self.unary();
        let level = |it: &Token| LEVELS.iter().position(|level| level.contains(&&*it.text));
        while let Some((operator, rest)) = self.rest.split_first()
            && let Some(level) = level(operator).filter(|&level| level >= least)
        {
            self.rest = rest;
            left = apply(&operator.text, left, self.binary(level + 1));
        }
        left
    }

    fn choice(&mut self) -> Value {
        let condition = self.binary(0);
        if !self.takes("?") {
            return condition;
        }
        let yes = self.nested(Self::choice);
        self.is_malformed |= !self.takes(":");
        let no = self.nested(Self::choice);
        let is_unsigned = [yes, no].iter().flatten().any(|it| it.is_unsigned);
        Some(Integer { is_unsigned, ..if condition?.bits != 0 { yes? } else { no? } })
    }
}

/// Its names have been replaced already. None if it is unknown whether it holds.
pub fn holds(tokens: &[Token]) -> Option<bool> {
    let mut parser = Parser { rest: tokens, depth: 0, is_malformed: false };
    let value = parser.choice()?;
    (!parser.is_malformed && parser.rest.is_empty()).then_some(value.bits != 0)
}
