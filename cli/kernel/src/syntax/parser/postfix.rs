//! Parses operands: names, literals and calls, with their subscripts and members.

use super::{Lexeme, Meaning, Parser, Result, is_name};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::*;
use collector::preprocessor::tokens;
use std::fmt::Write;
use std::sync::Arc;

/// A literal in ASCII, with escapes for all other bytes.
fn escaped(text: &str) -> String {
    tokens::bytes(text).into_iter().fold(String::new(), |mut text, byte| {
        _ = if byte.is_ascii() { text.write_char(byte.into()) } else { write!(text, "\\{byte:o}") };
        text
    })
}

impl<'a> Parser<'a> {
    /// One or more string literals, with spaces between them.
    pub(super) fn strings(&mut self) -> Result<Arc<str>> {
        let mut all = Vec::new();
        while self.peek().starts_with('"') {
            all.push(escaped(self.advance().text));
        }
        if all.is_empty() { Err(self.expected("a string")) } else { Ok(all.join(" ").into()) }
    }

    /// With their parentheses.
    pub(super) fn arguments(&mut self) -> Result<Vec<Expression>> {
        self.expect("(")?;
        let mut all = Vec::new();
        while !self.takes(")") {
            if !all.is_empty() {
                self.expect(",")?;
            }
            all.push(self.assignment()?);
        }
        Ok(all)
    }

    pub(super) fn primary(&mut self) -> Result<Expression> {
        let token = self.token();
        match token.text.chars().next() {
            Some('"') => {
                let text = self.strings()?;
                let length = constant::unescaped(&text).len() as u64 + 1;
                let ty = Type::from(Scalar::Char).or_in(AddressSpace::Constant).array(Some(length));
                self.node(Kind::Literal(text), ty, token)
            }
            Some('0'..='9' | '.' | '\'') if !matches!(token.text, "." | "...") => {
                let scalar = constant::literal_type(token.text, &self.program.dialect);
                let scalar = scalar.ok_or_else(|| {
                    self.error(format!("`{}` is no number of OpenCL C", token.text))
                })?;
                self.advance();
                self.node(Kind::Literal(escaped(token.text).into()), scalar.into(), token)
            }
            Some('(') => {
                self.advance();
                let inner = if self.peek() == "{" {
                    self.statement_expression(token)?
                } else {
                    self.expression()?
                };
                self.expect(")")?;
                Ok(inner)
            }
            _ if is_name(token.text) => self.named(),
            _ => Err(self.expected("an expression")),
        }
    }

    fn statement_expression(&mut self, token: Lexeme) -> Result<Expression> {
        let all = self.scoped(Self::block)?;
        let ty = match all.last().map(|it| &it.kind) {
            Some(StatementKind::Expression(last)) => last.ty.value(),
            _ => TypeKind::Void.into(),
        };
        self.node(Kind::Statements(all), ty, token)
    }

    fn named(&mut self) -> Result<Expression> {
        let token = self.token();
        let (meaning, name) = (self.meaning(token.text).cloned(), token.text);
        if let Some(why) = self.program.unreadable_names.get(name).filter(|_| meaning.is_none()) {
            return Err(why.clone());
        }
        if meaning.is_none() && self.begins_type(0) {
            return Err(self.expected("an expression"));
        }
        self.advance();
        let (kind, ty) = match meaning {
            Some(Meaning::Variable(id)) => (Kind::Variable(id), self.program[id].ty.clone()),
            Some(Meaning::Enumerator(value, ty)) => (Kind::Enumerator(name.into(), value), ty),
            Some(Meaning::Functions(all)) if self.peek() == "(" => return self.call(token, &all),
            None if self.peek() == "(" => return self.call(token, &[]),
            Some(_) => return Err(self.error(format!("`{name}` is no value"))),
            None if name == "NULL" => {
                (Kind::Predefined(name.into()), Type::from(TypeKind::Void).pointer())
            }
            None => {
                // Drivers define the constants of doubles as literals.
                let widest = if self.program.dialect.has_double_literals {
                    Scalar::Double
                } else {
                    Scalar::Float
                };
                let ty = builtins::constant(name)
                    .map_or(TypeKind::Unknown.into(), |it| it.0.min(widest).into());
                (Kind::Predefined(name.into()), ty)
            }
        };
        self.node(kind, ty, token)
    }

    /// Which of the program's functions a call means. None for a built-in function.
    fn overload(
        &self,
        candidates: &[FunctionId],
        arguments: &[Type],
        is_builtin: bool,
    ) -> Result<Option<FunctionId>> {
        let parameters = |id: FunctionId| {
            self.program[id].parameters.iter().map(|&it| self.program[it].ty.value())
        };
        let is_overloaded =
            |&id: &FunctionId| self.program[id].attributes.iter().any(|it| &**it == "overloadable");
        let is_exact = |wanted: &Type, given: &Type| match (wanted.pointee(), given.pointee()) {
            (Some(wanted), Some(given)) => {
                wanted.innermost().kind == given.innermost().kind && wanted.space() == given.space()
            }
            _ => wanted == given,
        };
        let fitting: Vec<_> = candidates
            .iter()
            .copied()
            .filter(|&id| parameters(id).len() == arguments.len())
            .collect();
        let is_match = |&id: &FunctionId| {
            parameters(id).zip(arguments).all(|(wanted, given)| is_exact(&wanted, given))
        };
        let exact: Vec<_> = fitting.iter().copied().filter(is_match).collect();
        match (&exact[..], &fitting[..]) {
            ([only], _) => Ok(Some(*only)),
            (_, [only]) if !is_builtin || !is_overloaded(only) => Ok(Some(*only)),
            ([], []) if is_builtin || candidates.is_empty() => Ok(None),
            ([], _) if is_builtin && arguments.windows(2).all(|it| it[0] == it[1]) => Ok(None),
            _ => Err(self.error("it is not certain which function of its name a call means")),
        }
    }

    fn call(&mut self, token: Lexeme, candidates: &[FunctionId]) -> Result<Expression> {
        let arguments = self.arguments()?;
        let types: Vec<_> = arguments.iter().map(|it| it.ty.value()).collect();
        let as_builtin = builtins::result(token.text, &types, &self.program.dialect);
        match self.overload(candidates, &types, !as_builtin.is_unknown())? {
            Some(id) => {
                self.node(Kind::Call(id, arguments), self.program[id].result.clone(), token)
            }
            None => self.node(Kind::BuiltinCall(token.text.into(), arguments), as_builtin, token),
        }
    }

    pub(super) fn postfix(&mut self, mut operand: Expression) -> Result<Expression> {
        while matches!(self.peek(), "[" | "." | "->" | "++" | "--") {
            let token = self.advance();
            operand = match token.text {
                "[" => self.subscript(operand, token)?,
                "." => self.selection(operand, token)?,
                "->" => self.selection(self.dereference(operand, token)?, token)?,
                step => {
                    let ty = operand.ty.value();
                    self.node(
                        Kind::Step {
                            target: operand.into(),
                            is_increment: step == "++",
                            is_prefix: false,
                        },
                        ty,
                        token,
                    )?
                }
            };
        }
        Ok(operand)
    }

    fn subscript(&mut self, mut base: Expression, token: Lexeme) -> Result<Expression> {
        let mut index = self.expression()?;
        self.expect("]")?;
        if index.ty.pointee().is_some() {
            std::mem::swap(&mut base, &mut index);
        }
        let ty = match &base.ty.kind {
            TypeKind::Pointer(element) | TypeKind::Array(element, _) => (**element).clone(),
            TypeKind::Vector(scalar, _) => {
                Type::from(*scalar).qualified(Qualifiers { alignment: None, ..base.ty.qualifiers })
            }
            TypeKind::Unknown => base.ty.clone(),
            _ => return Err(self.error("a value that is no array has a subscript")),
        };
        self.node(Kind::Index(base.into(), index.into()), ty, token)
    }

    /// The indices of the fields that lead to a name through anonymous members, the innermost first.
    pub(super) fn path_to_field(&self, ty: &Type, name: &str) -> Result<Vec<u32>> {
        fn search(program: &Program, ty: &Type, name: &str) -> Option<Vec<u32>> {
            let TypeKind::Record(id) = ty.kind else { return None };
            (0..).zip(&program[id].fields).find_map(|(index, field)| {
                let mut path = match &field.name {
                    Some(own) => (**own == *name).then(Vec::new)?,
                    None => search(program, &field.ty, name)?,
                };
                path.push(index);
                Some(path)
            })
        }
        search(self.program, ty, name)
            .ok_or_else(|| self.error(format!("there is no member `{name}`")))
    }

    /// After `.` or `->`.
    fn selection(&mut self, mut base: Expression, token: Lexeme) -> Result<Expression> {
        let name = self.name()?;
        if !matches!(base.ty.kind, TypeKind::Record(_)) {
            let ty = match base.ty.kind {
                TypeKind::Vector(scalar, components) => {
                    typing::swizzle(name, components).map(|selected| {
                        Type::numbers(scalar, selected.len() as u8)
                            .qualified(Qualifiers { alignment: None, ..base.ty.qualifiers })
                    })
                }
                TypeKind::Unknown | TypeKind::Opaque(_) => Some(TypeKind::Unknown.into()),
                _ => None,
            };
            let ty = ty.ok_or_else(|| self.error(format!("there is no component `{name}`")))?;
            return self.node(Kind::Swizzle(base.into(), name.into()), ty, token);
        }
        for index in self.path_to_field(&base.ty, name)?.into_iter().rev() {
            let TypeKind::Record(id) = base.ty.kind else { break };
            let field = &self.program[id].fields[index as usize];
            let mut ty = field.ty.qualified(Qualifiers { alignment: None, ..base.ty.qualifiers });
            let alignment =
                field.alignment.min(base.ty.qualifiers.alignment.map_or(u64::MAX, u64::from));
            if self.program.alignment_of(&ty).is_some_and(|natural| alignment < natural) {
                ty = self.realigned(&ty, alignment as u32);
            }
            base = self.node(Kind::Member(base.into(), index), ty, token)?;
        }
        Ok(base)
    }
}
