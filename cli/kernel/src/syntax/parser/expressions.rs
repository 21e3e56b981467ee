//! Parses the operators that come before and between operands.

use super::{Lexeme, MAX_DEPTH, Parser, Result};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::*;

impl<'a> Parser<'a> {
    pub(super) fn node(&self, kind: Kind, ty: Type, token: Lexeme) -> Result<Expression> {
        let mut node =
            Expression { kind, ty, place: token.place, from_macro: token.from_macro, depth: 0 };
        let mut below = 0;
        Node::Expression(&node).for_each_child(&mut |child| {
            below = below.max(match child {
                Node::Expression(it) => it.depth,
                statement => statement.expressions().map(|it| it.depth).max().unwrap_or(0),
            })
        });
        node.depth = below + 1;
        if below < MAX_DEPTH { Ok(node) } else { Err(self.too_deep()) }
    }

    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let expression = self.nested(Self::conditional)?;
        self.program
            .integer_value(&expression)
            .ok_or_else(|| self.error("the value of a constant is not known"))
    }

    /// A constant that is not negative.
    pub(super) fn count(&mut self) -> Result<u64> {
        self.integer_constant()?.try_into().map_err(|_| self.error("a size is negative"))
    }

    pub(super) fn expression(&mut self) -> Result<Expression> {
        let mut left = self.assignment()?;
        while self.peek() == "," {
            let (token, right) = (self.advance(), self.assignment()?);
            let ty = right.ty.value();
            left = self.node(Kind::Comma(left.into(), right.into()), ty, token)?;
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<Expression> {
        let target = self.nested(Self::conditional)?;
        let operator = match self.peek().strip_suffix('=') {
            Some("") => None,
            Some(symbol) => {
                Some(BinaryOperator::of(symbol).ok_or_else(|| self.expected("an operator"))?)
            }
            None => return Ok(target),
        };
        let (token, value) = (self.advance(), self.nested(Self::assignment)?);
        let ty = target.ty.value();
        self.node(Kind::Assign(operator, target.into(), value.into()), ty, token)
    }

    /// The type of an arm of `?:`, where a null pointer counts as an integer.
    fn arm_type(&self, arm: &Expression) -> Type {
        let is_untyped = arm.ty.pointee().is_some_and(|it| it.kind == TypeKind::Void);
        match &arm.kind {
            Kind::Predefined(name) if &**name == "NULL" => Scalar::Int.into(),
            Kind::Cast(zero) if is_untyped && self.program.integer_value(zero) == Some(0) => {
                Scalar::Int.into()
            }
            _ => arm.ty.clone(),
        }
    }

    fn conditional(&mut self) -> Result<Expression> {
        let test = self.binary(0)?;
        if self.peek() != "?" {
            return Ok(test);
        }
        let (token, yes) = (self.advance(), self.expression()?);
        self.expect(":")?;
        let no = self.nested(Self::conditional)?;
        let ty = typing::conditional(&test.ty, &self.arm_type(&yes), &self.arm_type(&no));
        self.node(Kind::Conditional(test.into(), yes.into(), no.into()), ty, token)
    }

    fn binary(&mut self, least: u8) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Some(operator) =
            BinaryOperator::of(self.peek()).filter(|it| it.precedence() >= least)
        {
            let (token, right) = (self.advance(), self.binary(operator.precedence() + 1)?);
            let ty = typing::binary(operator, &left.ty, &right.ty, &self.program.dialect);
            left = self.node(Kind::Binary(operator, left.into(), right.into()), ty, token)?;
        }
        Ok(left)
    }

    pub(super) fn dereference(&self, pointer: Expression, token: Lexeme) -> Result<Expression> {
        let ty = match pointer.ty.value().pointee() {
            Some(pointee) => pointee.clone(),
            None if pointer.ty.is_unknown() => TypeKind::Unknown.into(),
            None => return Err(self.error("a value that is no pointer is dereferenced")),
        };
        self.node(Kind::Dereference(pointer.into()), ty, token)
    }

    pub(super) fn unary(&mut self) -> Result<Expression> {
        let token = self.token();
        let query = match token.text {
            "sizeof" => TypeQuery::Size,
            "__alignof__" | "__alignof" | "_Alignof" => TypeQuery::Alignment,
            "vec_step" => TypeQuery::VectorStep,
            "(" if self.begins_type(1) => return self.nested(Self::cast),
            "++" | "--" | "*" | "&" | "+" | "-" | "!" | "~" => return self.nested(Self::prefixed),
            _ => {
                let primary = self.primary()?;
                return self.postfix(primary);
            }
        };
        self.advance();
        let operand = self.nested(Self::type_of_operand)?;
        let size = Scalar::integer(self.program.dialect.pointer_bytes, true);
        self.node(Kind::Query(query, operand.into()), size.into(), token)
    }

    fn prefixed(&mut self) -> Result<Expression> {
        let (token, operand) = (self.advance(), self.unary()?);
        let (ty, kind) = match UnaryOperator::ALL.into_iter().find(|it| it.symbol() == token.text) {
            Some(operator) => {
                (typing::unary(operator, &operand.ty), Kind::Unary(operator, operand.into()))
            }
            None if token.text == "*" => return self.dereference(operand, token),
            None if token.text == "&" => {
                let ty =
                    if operand.ty.is_unknown() { operand.ty.clone() } else { operand.ty.pointer() };
                (ty, Kind::AddressOf(operand.into()))
            }
            None => {
                let is_increment = token.text == "++";
                (
                    operand.ty.value(),
                    Kind::Step { target: operand.into(), is_increment, is_prefix: true },
                )
            }
        };
        self.node(kind, ty, token)
    }

    /// Also vector literals and compound literals, which begin alike.
    fn cast(&mut self) -> Result<Expression> {
        let (token, mut ty) = (self.advance(), self.type_name()?);
        self.expect(")")?;
        if self.peek() == "{" {
            let kind = Kind::CompoundLiteral(self.initializer(&mut ty)?.into());
            let literal = self.node(kind, ty.or_in(AddressSpace::Private), token)?;
            return self.postfix(literal);
        }
        if !ty.is_vector() || self.peek() != "(" || self.begins_type(1) || self.ahead(1) == "{" {
            let operand = self.unary()?;
            return self.node(Kind::Cast(operand.into()), ty.value(), token);
        }
        let kind = match <[_; 1]>::try_from(self.arguments()?) {
            Ok(_) if matches!(self.peek(), "." | "[" | "->" | "++" | "--") => {
                return Err(self.error(
                    "compilers differ in what a suffix after `(vector)(value)` applies to",
                ));
            }
            Ok([only]) => Kind::Cast(only.into()),
            Err(all) => Kind::VectorLiteral(all),
        };
        let literal = self.node(kind, ty.value(), token)?;
        self.postfix(literal)
    }
}
