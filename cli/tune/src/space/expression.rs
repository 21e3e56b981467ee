//! Integer expressions, as `--local`, `--global` and `--where` take them.

use anyhow::{Context, Result, bail, ensure};

const MAX_DEPTH: usize = 100;

/// The binary operators, from the lowest precedence to the highest.
const LEVELS: [&[&str]; 6] = [
    &["||", "or"],
    &["&&", "and"],
    COMPARISONS,
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "//", "%"],
];
const COMPARISONS: &[&str] = &["==", "!=", "<=", ">=", "<", ">"];
const FUNCTIONS: [&str; 4] = ["min", "max", "ceil_div", "round_up"];

#[derive(Clone)]
pub enum Expression {
    Number(i64),
    /// A position among the names that it was parsed with.
    Variable(usize),
    /// An operator or a function.
    Apply(&'static str, Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Splits a word such as `16x16` or `TSxTS` at its `x`s. None if a part has no meaning.
fn split_at_x<'a>(word: &'a str, names: &[String]) -> Option<Vec<&'a str>> {
    let is_known = |it: &str| {
        it.bytes().all(|byte| byte.is_ascii_digit())
            || names.iter().any(|name| name == it)
            || FUNCTIONS.contains(&it)
    };
    if is_known(word) {
        return Some(Vec::from_iter(Some(word).filter(|it| !it.is_empty())));
    }
    let (at, _) = word.rmatch_indices('x').find(|&(at, _)| is_known(&word[..at]))?;
    let parts = [split_at_x(&word[..at], names)?, vec![","], split_at_x(&word[at + 1..], names)?];
    Some(parts.concat())
}

fn tokens<'a>(text: &'a str, names: &[String]) -> Vec<&'a str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_pair = |it: &&str| LEVELS.iter().any(|level| level.contains(it));
        let length = match is_word(first) {
            true => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            false => rest.get(..2).filter(is_pair).map_or(first.len_utf8(), str::len),
        };
        tokens.extend(split_at_x(&rest[..length], names).unwrap_or(vec![&rest[..length]]));
        rest = rest[length..].trim_start();
    }
    tokens
}

fn apply(operator: &'static str, left: Expression, right: Expression) -> Expression {
    Expression::Apply(operator, Box::new([left, right]))
}

struct Parser<'a> {
    rest: &'a [&'a str],
    names: &'a [String],
    depth: usize,
}

impl Parser<'_> {
    fn take(&mut self, any: &[&'static str]) -> Option<&'static str> {
        let found = any.iter().find(|it| self.rest.first() == Some(it))?;
        self.rest = &self.rest[1..];
        Some(found)
    }

    fn expect(&mut self, token: &'static str) -> Result<()> {
        self.take(&[token]).map(drop).with_context(|| format!("`{token}` is missing"))
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Expression>) -> Result<Expression> {
        self.depth += 1;
        ensure!(self.depth < MAX_DEPTH, "it is nested too deeply");
        parse(self).inspect(|_| self.depth -= 1)
    }

    fn operand(&mut self) -> Result<Expression> {
        if let Some(function) = self.take(&FUNCTIONS) {
            self.expect("(")?;
            let first = self.nested(Self::choice)?;
            self.expect(",")?;
            let second = self.nested(Self::choice)?;
            return self.expect(")").map(|()| apply(function, first, second));
        }
        let zero = Expression::Number(0);
        Ok(match *self.rest.split_off_first().context("it ends too early")? {
            "!" => apply("==", zero, self.nested(Self::operand)?),
            "not" => apply("==", zero, self.nested(|it| it.binary(2))?),
            "-" => apply("-", zero, self.nested(Self::operand)?),
            "(" => {
                let inner = self.nested(Self::choice)?;
                self.expect(")").map(|()| inner)?
            }
            word => match (word.parse(), self.names.iter().position(|it| it == word)) {
                (Ok(number), _) => Expression::Number(number),
                (_, Some(position)) => Expression::Variable(position),
                _ if word.starts_with(is_word) => bail!(
                    "`{word}` is no integer that is known here: a macro of -D or of the program, an integer \
                     argument of the kernel, or one of global0 to global2 and local0 to local2"
                ),
                _ => bail!("`{word}` is out of place"),
            },
        })
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let (mut left, mut middle) = (self.binary(level + 1)?, None);
        while let Some(operator) = self.take(operators) {
            let right = self.binary(level + 1)?;
            // As in mathematics, `a <= b <= c` compares b with both.
            left = match middle.replace(right.clone()).filter(|_| *operators == COMPARISONS) {
                Some(middle) => apply("&&", left, apply(operator, middle, right)),
                None => apply(operator, left, right),
            };
        }
        Ok(left)
    }

    fn choice(&mut self) -> Result<Expression> {
        let condition = self.binary(0)?;
        if self.take(&["?"]).is_none() {
            return Ok(condition);
        }
        let yes = self.nested(Self::choice)?;
        self.expect(":")?;
        Ok(Expression::Choice(Box::new([condition, yes, self.nested(Self::choice)?])))
    }
}

impl Expression {
    /// Parses one or more, with commas or `x`s between them.
    pub fn list(text: &str, names: &[String]) -> Result<Vec<Self>> {
        let tokens = tokens(text, names);
        let mut parser = Parser { rest: &tokens, names, depth: 0 };
        let mut all = vec![parser.choice()?];
        while parser.take(&[","]).is_some() {
            all.push(parser.choice()?);
        }
        parser.rest.first().map_or(Ok(all), |token| bail!("`{token}` is out of place"))
    }

    /// None after a division by zero or an overflow.
    pub fn evaluate(&self, variables: &[i64]) -> Option<i64> {
        let (operator, [left, right]) = match self {
            Self::Number(number) => return Some(*number),
            Self::Variable(position) => return Some(variables[*position]),
            Self::Choice(parts) => {
                return parts[1 + usize::from(parts[0].evaluate(variables)? == 0)]
                    .evaluate(variables);
            }
            Self::Apply(operator, operands) => (*operator, &**operands),
        };
        let left = left.evaluate(variables)?;
        let right = match operator {
            "||" | "or" if left != 0 => return Some(1),
            "&&" | "and" if left == 0 => return Some(0),
            _ => right.evaluate(variables)?,
        };
        let ceil_div = || left.checked_add(right)?.checked_sub(1)?.checked_div(right);
        Some(match operator {
            "||" | "or" | "&&" | "and" => (right != 0).into(),
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "<=" => (left <= right).into(),
            ">=" => (left >= right).into(),
            "<" => (left < right).into(),
            ">" => (left > right).into(),
            "<<" => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?)?,
            ">>" => left.checked_shr(right.try_into().ok()?)?,
            "+" => left.checked_add(right)?,
            "-" => left.checked_sub(right)?,
            "*" => left.checked_mul(right)?,
            "/" | "//" => left.checked_div(right)?,
            "%" => left.checked_rem(right)?,
            "min" => left.min(right),
            "max" => left.max(right),
            "ceil_div" => ceil_div()?,
            _ => ceil_div()?.checked_mul(right)?,
        })
    }

    pub fn uses(&self, variable: usize) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Variable(position) => *position == variable,
            Self::Apply(_, parts) => parts.iter().any(|it| it.uses(variable)),
            Self::Choice(parts) => parts.iter().any(|it| it.uses(variable)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<Vec<Option<i64>>> {
        let all = Expression::list(text, &["TS", "max_x", "n"].map(String::from))?;
        Ok(all.iter().map(|it| it.evaluate(&[16, 3, 100])).collect())
    }

    #[test]
    fn sizes_are_separated_by_commas_or_by_xs() {
        for text in ["16x4", "16, 4", "TSxTS/4", "TS x (max_x+1)", "(TS)xmin(TS,4)", "TSxmax_x+1"] {
            assert_eq!(values(text).unwrap(), [Some(16), Some(4)], "{text}");
        }
    }

    #[test]
    fn operators_mean_what_they_do_in_c_and_comparisons_chain() {
        for (text, value) in [
            ("2+3*4-10/3", Some(11)),
            ("1<<2+1", Some(8)),
            ("round_up(n,TS)+ceil_div(n,TS)", Some(119)),
            ("32<=TS<=1024", Some(0)),
            ("not TS==8 and !0", Some(1)),
            ("TS>8?n%7:1/0", Some(2)),
            ("0&&1/0", Some(0)),
            ("n/(TS-16)", None),
            ("1<<63", None),
        ] {
            assert_eq!(values(text).unwrap(), [value], "{text}");
        }
    }

    #[test]
    fn an_error_names_its_cause() {
        let deep = "(".repeat(10_000);
        for (text, cause) in
            [("TZ*2", "`TZ` is no"), ("(1", "`)`"), ("TS=4", "`=`"), (&deep, "deep")]
        {
            assert!(values(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
