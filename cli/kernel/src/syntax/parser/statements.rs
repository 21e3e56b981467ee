//! Parses statements.

use super::attributes::Attributes;
use super::{Parser, Result, is_name};
use crate::syntax::{Assembly, Expression, Loop, Statement, StatementKind};
use std::sync::Arc;

impl Parser<'_> {
    /// The statements in braces, in the scope at hand.
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        let mut all = Vec::new();
        while !self.takes("}") {
            self.nested(|it| it.statement(&mut all))?;
        }
        Ok(all)
    }

    /// The body of an `if`, a loop or a `switch`.
    fn inner(&mut self) -> Result<Statement> {
        let (mut all, place) = (Vec::new(), self.token().place);
        let is_label =
            |it: &Statement| matches!(it.kind, StatementKind::Label(_) | StatementKind::Case(_));
        loop {
            self.nested(|it| it.statement(&mut all))?;
            if !all.last().is_some_and(is_label) {
                break;
            }
        }
        Ok(match <[_; 1]>::try_from(all) {
            Ok([only]) => only,
            Err(all) => Statement { kind: StatementKind::Block(all), place },
        })
    }

    fn in_parentheses(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")")?;
        Ok(expression)
    }

    /// Takes the token after it too.
    fn optional_expression(&mut self, end: &str) -> Result<Option<Expression>> {
        let expression = if self.peek() == end { None } else { Some(self.expression()?) };
        self.expect(end)?;
        Ok(expression)
    }

    /// Takes the pragmas and attributes before a statement. Those of a loop are returned.
    fn hints(&mut self, out: &mut Vec<Statement>) -> Result<Vec<Arc<str>>> {
        let (start, mut attributes) = (self.at, Attributes::default());
        let pragmas = self.pragmas.remove(&start).unwrap_or_default();
        self.attributes(&mut attributes)?;
        let is_loop = matches!(self.peek(), "for" | "while" | "do");
        if !is_loop && self.peek() != ";" {
            self.at = start;
        }
        let (contractions, others): (Vec<_>, _) =
            pragmas.into_iter().partition(|it| it.text.to_ascii_lowercase().contains("contract"));
        out.extend(
            contractions.iter().map(|it| Statement {
                kind: StatementKind::Pragma(it.text.into()),
                place: it.place,
            }),
        );
        let attributes = attributes.kept.iter().map(|it| format!("__attribute__(({it}))").into());
        Ok(others.iter().map(|it| it.text.into()).chain(attributes).filter(|_| is_loop).collect())
    }

    /// A declaration adds any number of statements.
    fn statement(&mut self, out: &mut Vec<Statement>) -> Result<()> {
        let hints = self.hints(out)?;
        let (start, token) = (self.at, self.advance());
        let kind = match token.text {
            ";" => StatementKind::Block(Vec::new()),
            "if" => {
                let (test, yes) = (self.in_parentheses()?, self.inner()?.into());
                StatementKind::If(
                    test,
                    yes,
                    if self.takes("else") { Some(self.inner()?.into()) } else { None },
                )
            }
            "for" | "while" | "do" => {
                StatementKind::Loop(self.scoped(|it| it.repetition(token.text, hints))?.into())
            }
            "switch" => StatementKind::Switch(self.in_parentheses()?, self.inner()?.into()),
            "case" | "default" => StatementKind::Case(self.optional_expression(":")?),
            "return" => StatementKind::Return(self.optional_expression(";")?),
            "goto" | "break" | "continue" => {
                let kind = match token.text {
                    "goto" => StatementKind::Goto(self.name()?.into()),
                    "break" => StatementKind::Break,
                    _ => StatementKind::Continue,
                };
                self.expect(";")?;
                kind
            }
            label if is_name(label) && self.takes(":") => StatementKind::Label(label.into()),
            _ => {
                self.at = start;
                match token.text {
                    "{" => StatementKind::Block(self.scoped(Self::block)?),
                    _ if self.is_at_assembly() => StatementKind::Assembly(self.assembly()?.into()),
                    _ => return self.simple_statement(out),
                }
            }
        };
        out.push(Statement { kind, place: token.place });
        Ok(())
    }

    /// A declaration, or an expression, with its semicolon.
    fn simple_statement(&mut self, out: &mut Vec<Statement>) -> Result<()> {
        if self.begins_type(0) || self.peek() == "_Static_assert" {
            return self.declaration(out);
        }
        let place = self.token().place;
        out.extend(
            self.optional_expression(";")?
                .map(|it| Statement { kind: StatementKind::Expression(it), place }),
        );
        Ok(())
    }

    fn repetition(&mut self, keyword: &str, hints: Vec<Arc<str>>) -> Result<Loop> {
        let mut start = Vec::new();
        let (condition, step, body) = match keyword {
            "for" => {
                self.expect("(")?;
                self.simple_statement(&mut start)?;
                (self.optional_expression(";")?, self.optional_expression(")")?, self.inner()?)
            }
            "while" => (Some(self.in_parentheses()?), None, self.inner()?),
            _ => {
                let body = self.inner()?;
                self.expect("while")?;
                let condition = self.in_parentheses()?;
                self.expect(";")?;
                (Some(condition), None, body)
            }
        };
        Ok(Loop { start, condition, step, body, tests_last: keyword == "do", hints })
    }

    pub(super) fn is_at_assembly(&self) -> bool {
        matches!(self.peek(), "asm" | "__asm" | "__asm__") && self.meaning(self.peek()).is_none()
    }

    fn assembly(&mut self) -> Result<Assembly> {
        self.advance();
        let mut found = Assembly::default();
        while is_name(self.peek()) {
            found.is_volatile |= self.advance().text.contains("volatile");
        }
        self.expect("(")?;
        found.template = self.strings()?;
        found.is_basic = self.peek() != ":";
        found.outputs = self.operands()?;
        found.inputs = self.operands()?;
        while (self.takes(":") || self.takes(",")) && self.peek() != ")" {
            found.clobbers.push(self.strings()?);
        }
        self.expect(")")?;
        self.expect(";")?;
        Ok(found)
    }

    fn operands(&mut self) -> Result<Vec<(Arc<str>, Expression)>> {
        let mut all = Vec::new();
        while self.takes(if all.is_empty() { ":" } else { "," })
            && !matches!(self.peek(), ":" | ")")
        {
            let mut name = String::new();
            if self.takes("[") {
                name = format!("[{}] ", self.name()?);
                self.expect("]")?;
            }
            all.push(((name + &self.strings()?).into(), self.in_parentheses()?));
        }
        Ok(all)
    }
}
