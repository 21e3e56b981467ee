//! Parses and evaluates integer expressions of work-item ids, launch sizes and kernel arguments.

use super::functions::FunctionBody;
use std::ops::Range;

/// An expression with more terms, factors or levels of brackets counts as unknown.
const MAX_SIZE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    /// The value of the kernel argument with this index.
    Argument(usize),
    /// These are the results of the work-item functions, each for one dimension.
    GlobalId(usize),
    GlobalSize(usize),
    GlobalOffset(usize),
    GroupId(usize),
    LocalId(usize),
    LocalSize(usize),
}

/// A sum of terms, each a number times some symbols, which are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polynomial {
    terms: Vec<(i64, Vec<Symbol>)>,
    /// It depends on a loop counter, and is valid only for the loop's first iteration.
    pub is_first_pass: bool,
}

/// A polynomial evaluated for one launch: `base` plus the dot product of `strides` and the global id.
#[derive(Clone, Copy, Default)]
pub struct Affine {
    pub base: i128,
    pub strides: [i128; 3],
}

/// The first and the last global id along each dimension.
pub type Ids = [[i128; 2]; 3];

impl Affine {
    /// Its least and its greatest value.
    pub fn bounds(&self, ids: &Ids) -> [i128; 2] {
        self.strides.iter().zip(ids).fold([self.base; 2], |[least, most], (stride, ids)| {
            let [one, other] = ids.map(|id| stride * id);
            [least + one.min(other), most + one.max(other)]
        })
    }
}

pub fn is_integer_type(words: &[&str]) -> bool {
    let is_integer = |word: &&str| {
        matches!(*word, "int" | "uint" | "long" | "ulong" | "unsigned" | "size_t" | "ptrdiff_t")
    };
    let is_qualifier = |word: &&str| matches!(*word, "const" | "signed" | "private" | "__private");
    words.iter().any(is_integer) && words.iter().all(|it| is_integer(it) || is_qualifier(it))
}

impl Polynomial {
    fn number(value: i64) -> Self {
        Self { terms: vec![(value, Vec::new())], is_first_pass: false }
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self { terms: vec![(1, vec![symbol])], is_first_pass: false }
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.iter().flat_map(|(_, symbols)| symbols).copied()
    }

    fn add_term(&mut self, factor: i64, mut symbols: Vec<Symbol>) -> Option<()> {
        symbols.sort_unstable();
        match self.terms.iter_mut().find(|term| term.1 == symbols) {
            Some((own, _)) => *own = own.checked_add(factor)?,
            None => self.terms.push((factor, symbols)),
        }
        self.terms.retain(|term| term.0 != 0);
        (self.terms.len() <= MAX_SIZE && self.terms.iter().all(|it| it.1.len() <= MAX_SIZE))
            .then_some(())
    }

    fn plus(mut self, other: Self, sign: i64) -> Option<Self> {
        self.is_first_pass |= other.is_first_pass;
        for (factor, symbols) in other.terms {
            self.add_term(factor.checked_mul(sign)?, symbols)?;
        }
        (0..3).try_for_each(|dimension| self.join_ids(dimension))?;
        Some(self)
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let is_first_pass = self.is_first_pass || other.is_first_pass;
        let mut product = Self { terms: Vec::new(), is_first_pass };
        for (one, other) in self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b)))
        {
            product.add_term(one.0.checked_mul(other.0)?, [&one.1[..], &other.1].concat())?;
        }
        Some(product)
    }

    /// Rewrites `group id * local size + local id` as `global id - global offset`.
    fn join_ids(&mut self, dimension: usize) -> Option<()> {
        use Symbol::*;
        let parts = [vec![GroupId(dimension), LocalSize(dimension)], vec![LocalId(dimension)]];
        if parts.iter().all(|part| self.terms.iter().any(|it| it.0 == 1 && it.1 == *part)) {
            self.terms.retain(|term| !parts.contains(&term.1));
            self.add_term(1, vec![GlobalId(dimension)])?;
            self.add_term(-1, vec![GlobalOffset(dimension)])?;
        }
        Some(())
    }

    /// None unless it is linear in the global id, and `value` knows its other symbols.
    pub fn evaluate(&self, value: impl Fn(Symbol) -> Option<i64>) -> Option<Affine> {
        let mut sum = Affine::default();
        for (factor, symbols) in &self.terms {
            let (mut product, mut dimension) = (*factor, None);
            for &symbol in symbols {
                match symbol {
                    Symbol::GlobalId(along) if dimension.is_none() => dimension = Some(along),
                    _ => product = product.checked_mul(value(symbol)?)?,
                }
            }
            *dimension.map_or(&mut sum.base, |along| &mut sum.strides[along]) +=
                i128::from(product);
        }
        Some(sum)
    }
}

/// Reads expressions of a body.
pub struct Parser<'a> {
    pub body: &'a FunctionBody<'a>,
    /// The value of the variable at a position.
    pub variable: &'a dyn Fn(usize) -> Option<Polynomial>,
}

impl Parser<'_> {
    pub fn parse(&self, words: Range<usize>) -> Option<Polynomial> {
        self.sum(words, 0)
    }

    fn sum(&self, words: Range<usize>, depth: usize) -> Option<Polynomial> {
        (depth < MAX_SIZE).then_some(())?;
        let (mut sum, mut sign, mut at) = (Polynomial::default(), 1, words.start);
        loop {
            let mut product = self.factor(&mut at, depth)?;
            while at < words.end && self.body.word(at) == "*" {
                at += 1;
                product = product.times(&self.factor(&mut at, depth)?)?;
            }
            sum = sum.plus(product, sign)?;
            sign = match self.body.word(at) {
                _ if at >= words.end => return (at == words.end).then_some(sum),
                "+" => 1,
                "-" => -1,
                _ => return None,
            };
            at += 1;
        }
    }

    fn factor(&self, at: &mut usize, depth: usize) -> Option<Polynomial> {
        let body = self.body;
        while body.word(*at) == "(" && is_integer_type(&body.words[*at + 1..body.partner(*at)]) {
            *at = body.skip(*at);
        }
        let (start, word) = (*at, body.word(*at));
        *at = body.skip(start);
        if word == "(" {
            return self.sum(start + 1..*at - 1, depth + 1);
        }
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
            let value = match digits.strip_prefix("0x") {
                Some(digits) => i64::from_str_radix(digits, 16),
                None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
            };
            return value.ok().map(Polynomial::number);
        }
        if body.word(*at) != "(" {
            return (self.variable)(start);
        }
        let inside = *at + 1..body.partner(*at);
        *at = inside.end + 1;
        let symbol = match word {
            "get_global_id" => Symbol::GlobalId,
            "get_global_size" => Symbol::GlobalSize,
            "get_global_offset" => Symbol::GlobalOffset,
            "get_group_id" => Symbol::GroupId,
            "get_local_id" => Symbol::LocalId,
            "get_local_size" => Symbol::LocalSize,
            _ => return None,
        };
        let dimension =
            ["0", "1", "2"].iter().position(|it| body.words[inside.clone()] == [*it])?;
        Some(Polynomial::symbol(symbol(dimension)))
    }
}
