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

/// None stands for a value that only the driver knows.
type Value = Option<i128>;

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
    u64::from_str_radix(digits, radix).ok().map(i128::from)
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let sides = [left, right];
    match operator {
        "||" if sides.iter().flatten().any(|&it| it != 0) => return Some(1),
        "&&" if sides.contains(&Some(0)) => return Some(0),
        _ => {}
    }
    let (left, right) = (left?, right?);
    Some(match operator {
        "||" => 0,
        "&&" => 1,
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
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
            "!" => Some((self.nested(Self::unary)? == 0).into()),
            "~" => Some(!self.nested(Self::unary)?),
            "-" => self.nested(Self::unary)?.checked_neg(),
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
        if condition? != 0 { yes } else { no }
    }
}

/// Its names have been replaced already. None if it is unknown whether it holds.
pub fn holds(tokens: &[Token]) -> Option<bool> {
    let mut parser = Parser { rest: tokens, depth: 0, is_malformed: false };
    let value = parser.choice()?;
    (!parser.is_malformed && parser.rest.is_empty()).then_some(value != 0)
}
