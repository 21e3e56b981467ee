//! Integer expressions of work-item ids, launch sizes and kernel arguments.

use super::walk::Walk;
use crate::syntax::{BinaryOperator, Expression, ExpressionKind as E, Scalar, Type, TypeKind};

/// An expression with more terms or factors counts as unknown.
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

impl Polynomial {
    /// Whether a type is an integer that is wide enough for any value that a footprint relies on.
    pub fn can_hold(ty: &Type) -> bool {
        matches!(
            ty.kind,
            TypeKind::Scalar(Scalar::Int | Scalar::UInt | Scalar::Long | Scalar::ULong)
        )
    }

    pub fn number(value: i64) -> Self {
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

    pub fn plus(mut self, other: Self, sign: i64) -> Option<Self> {
        self.is_first_pass |= other.is_first_pass;
        for (factor, symbols) in other.terms {
            self.add_term(factor.checked_mul(sign)?, symbols)?;
        }
        (0..3).try_for_each(|dimension| self.join_ids(dimension))?;
        Some(self)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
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

impl Walk<'_> {
    /// The value of an integer expression at this point of the walk.
    pub(super) fn integer(&self, expression: &Expression) -> Option<Polynomial> {
        let constant = |it| i64::try_from(self.program.integer_value(it)?).ok();
        matches!(expression.ty.kind, TypeKind::Scalar(scalar) if !scalar.is_floating())
            .then_some(())?;
        match &expression.kind {
            E::Variable(id) => {
                self.value_of(*id).or_else(|| constant(expression).map(Polynomial::number))
            }
            E::Cast(operand) if Polynomial::can_hold(&expression.ty) => self.integer(operand),
            E::Binary(BinaryOperator::Add, left, right) => {
                self.integer(left)?.plus(self.integer(right)?, 1)
            }
            E::Binary(BinaryOperator::Subtract, left, right) => {
                self.integer(left)?.plus(self.integer(right)?, -1)
            }
            E::Binary(BinaryOperator::Multiply, left, right) => {
                self.integer(left)?.times(&self.integer(right)?)
            }
            E::Binary(BinaryOperator::ShiftLeft, left, right) => {
                let bits = constant(right).filter(|bits| (0..31).contains(bits))?;
                self.integer(left)?.times(&Polynomial::number(1 << bits))
            }
            E::BuiltinCall(name, arguments) => {
                let symbol = match &**name {
                    "get_global_id" => Symbol::GlobalId,
                    "get_global_size" => Symbol::GlobalSize,
                    "get_global_offset" => Symbol::GlobalOffset,
                    "get_group_id" => Symbol::GroupId,
                    "get_local_id" => Symbol::LocalId,
                    "get_local_size" => Symbol::LocalSize,
                    _ => return None,
                };
                let dimension = constant(arguments.first()?).filter(|it| (0..3).contains(it))?;
                Some(Polynomial::symbol(symbol(dimension as usize)))
            }
            _ => constant(expression).map(Polynomial::number),
        }
    }
}
