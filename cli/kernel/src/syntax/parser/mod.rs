//! A recursive-descent parser, which resolves names and gives types as it goes.

mod attributes;
mod declarations;
mod declarators;
mod expressions;
mod initializers;
mod postfix;
mod records;
mod specifiers;
mod statements;

use super::{Expression, FunctionId, Place, Program, RecordId, Type, Unreadable, VariableId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

/// The most levels of a tree, where each operator of a chain is one. Compilers allow 256 levels of brackets.
const MAX_DEPTH: u32 = 5000;

type Result<T> = std::result::Result<T, Unreadable>;

#[derive(Clone, Copy)]
pub struct Lexeme<'a> {
    pub text: &'a str,
    pub place: Place,
    pub from_macro: Option<NonZeroU32>,
}

#[derive(Clone, Debug)]
enum Meaning {
    Variable(VariableId),
    /// More than one are `overloadable`.
    Functions(Vec<FunctionId>),
    Type(Type),
    Enumerator(i64, Type),
}

#[derive(Clone, Debug)]
enum Tag {
    Record(RecordId),
    Enumeration(Type),
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    names: FxHashMap<Arc<str>, Meaning>,
    tags: FxHashMap<Arc<str>, Tag>,
}

struct Parser<'a> {
    program: &'a mut Program,
    /// Without pragmas, and with an empty one at the end.
    tokens: Vec<Lexeme<'a>>,
    at: usize,
    /// The pragmas that nothing has taken yet, by the position of the token after them.
    pragmas: BTreeMap<usize, Vec<Lexeme<'a>>>,
    /// The limit that `#pragma pack` sets from each position on.
    packing: Vec<(usize, Option<u64>)>,
    /// The program's comes first.
    scopes: Vec<Scope>,
    contraction: Option<Arc<str>>,
    depth: u32,
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
}

impl<'a> Parser<'a> {
    fn new(program: &'a mut Program, all: Vec<Lexeme<'a>>) -> Self {
        let (mut tokens, mut pragmas) =
            (Vec::with_capacity(all.len() + 1), BTreeMap::<_, Vec<_>>::new());
        let (mut packing, mut pushed) = (vec![(0, None)], Vec::new());
        for token in all {
            let Some(pragma) = token.text.strip_prefix("#pragma ") else {
                tokens.extend((token.text != "__extension__").then_some(token));
                continue;
            };
            let words: Vec<_> =
                pragma.split([' ', ':', '(', ')', ',']).filter(|it| !it.is_empty()).collect();
            match words[..] {
                ["OPENCL", "EXTENSION", .., "enable"]
                    if !program.extensions.iter().any(|it| **it == *token.text) =>
                {
                    program.extensions.push(token.text.into())
                }
                ["OPENCL", "EXTENSION", ..] => {}
                ["pack", ref operands @ ..] => {
                    let before = packing.last().and_then(|it| it.1);
                    let given = operands
                        .last()
                        .and_then(|it| it.parse().ok())
                        .filter(|it: &u64| it.is_power_of_two());
                    pushed.extend(operands.contains(&"push").then_some(before));
                    let unless_given = match operands.first() {
                        Some(&"pop") => pushed.pop().flatten(),
                        Some(&"push") => before,
                        _ => None,
                    };
                    packing.push((tokens.len(), given.or(unless_given)));
                }
                _ => pragmas.entry(tokens.len()).or_default().push(token),
            }
        }
        tokens.push(Lexeme {
            text: "",
            place: tokens.last().map(|it| it.place).unwrap_or_default(),
            from_macro: None,
        });
        let scopes = vec![std::mem::take(&mut program.file_scope)];
        Self { program, tokens, at: 0, pragmas, packing, scopes, contraction: None, depth: 0 }
    }

    fn finish(mut self) {
        self.program.file_scope = self.scopes.swap_remove(0);
    }

    fn token(&self) -> Lexeme<'a> {
        self.tokens[self.at]
    }

    /// Empty at the end.
    fn peek(&self) -> &'a str {
        self.tokens[self.at].text
    }

    fn ahead(&self, distance: usize) -> &'a str {
        self.tokens.get(self.at + distance).map_or("", |it| it.text)
    }

    fn advance(&mut self) -> Lexeme<'a> {
        let token = self.token();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    fn takes(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.at += usize::from(is_next);
        is_next
    }

    fn error(&self, reason: impl Into<String>) -> Unreadable {
        self.program.unreadable(self.token().place, reason)
    }

    fn expected(&self, what: &str) -> Unreadable {
        match self.peek() {
            "" => self.error(format!("expected {what} at the end")),
            "^" => self.error("blocks are not supported"),
            found => self.error(format!("expected {what} before `{found}`")),
        }
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.takes(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Result<&'a str> {
        if is_name(self.peek()) { Ok(self.advance().text) } else { Err(self.expected("a name")) }
    }

    /// Passes the bracket at hand with all that it holds.
    fn skip_brackets(&mut self) {
        let mut depth = 0;
        loop {
            match self.advance().text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                "" => return,
                _ => {}
            }
            if depth <= 0 {
                return;
            }
        }
    }

    fn too_deep(&self) -> Unreadable {
        self.error(format!("more than {MAX_DEPTH} levels are nested"))
    }

    /// Every cycle of the grammar passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::default());
        let result = parse(self);
        self.scopes.pop();
        result
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the program's scope is never left")
    }

    fn meaning(&self, name: &str) -> Option<&Meaning> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name))
    }

    fn declare(&mut self, name: Arc<str>, meaning: Meaning) {
        self.scope().names.insert(name, meaning);
    }
}

pub fn translation_unit<'a>(program: &'a mut Program, tokens: Vec<Lexeme<'a>>) {
    let mut parser = Parser::new(program, tokens);
    while !parser.peek().is_empty() {
        parser.external_declaration();
    }
    parser.finish();
}

pub fn lone_expression<'a>(
    program: &'a mut Program,
    tokens: Vec<Lexeme<'a>>,
    scope: &[VariableId],
) -> Result<Expression> {
    let mut parser = Parser::new(program, tokens);
    let result = parser.scoped(|parser| {
        for &id in scope {
            parser.declare(parser.program[id].name.clone(), Meaning::Variable(id));
        }
        let expression = parser.expression()?;
        if parser.peek().is_empty() { Ok(expression) } else { Err(parser.expected("an operator")) }
    });
    parser.finish();
    result
}
