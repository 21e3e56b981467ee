//! Turns what the front end believes of a program into static assertions, for clang to judge.

use crate::clang::{self, Source};
use collector::sanitizer::Checks;
use kernel::rewrite::{self, Pass, Unchanged, statements};
use kernel::syntax::*;
use std::collections::HashSet;
use std::fmt::Write;

/// How much was held against clang.
#[derive(Debug)]
pub struct Checked {
    pub kernels: usize,
    pub types: usize,
    pub records: usize,
}

struct TypeAssertions<'p> {
    program: &'p Program,
    /// One assertion is enough for each operation on the same types.
    seen: HashSet<(String, Vec<Type>)>,
}

impl TypeAssertions<'_> {
    fn assertions(&mut self, root: &Expression) -> String {
        let mut text = String::new();
        if Node::Expression(root).statements().next().is_some() {
            return text;
        }
        for expression in Node::Expression(root).expressions() {
            let operation = match &expression.kind {
                ExpressionKind::BuiltinCall(name, _)
                | ExpressionKind::Predefined(name)
                | ExpressionKind::Swizzle(_, name) => name.to_string(),
                ExpressionKind::Literal(text) => text.replace(|c: char| c.is_ascii_digit(), "0"),
                ExpressionKind::Binary(operator, ..) => operator.symbol().into(),
                ExpressionKind::Unary(operator, ..) => operator.symbol().into(),
                other => format!("{:?}", std::mem::discriminant(other)),
            };
            let mut types = vec![expression.ty.clone()];
            Node::Expression(expression).for_each_child(&mut |child| {
                types.extend(child.expressions().next().map(|it| it.ty.clone()))
            });
            let has_type = matches!(
                expression.ty.kind,
                TypeKind::Scalar(_)
                    | TypeKind::Vector(..)
                    | TypeKind::Pointer(_)
                    | TypeKind::Array(..)
                    | TypeKind::Record(_)
            );
            if has_type && operation != "NULL" && self.seen.insert((operation, types)) {
                let (plain, ty) = (
                    Unchanged(self.program).expression(expression),
                    self.program.declare(&expression.ty.value(), ""),
                );
                let message = format!(
                    "{}: {} is no {ty}",
                    self.program.location(expression.place),
                    self.program.quote(expression)
                );
                _ = writeln!(
                    text,
                    "_Static_assert(_Generic(({plain}), {ty}: 1, default: 0), {message:?});"
                );
            }
        }
        text
    }
}

impl<'p> Pass<'p> for TypeAssertions<'p> {
    fn program(&self) -> &'p Program {
        self.program
    }

    fn statement(&mut self, statement: &Statement) -> String {
        let (text, mut assertions) = (statements::statement(self, statement), String::new());
        match &statement.kind {
            StatementKind::Loop(it) if !it.start.is_empty() => {}
            _ => Node::Statement(statement).for_each_child(&mut |child| {
                if let Node::Expression(root) = child {
                    assertions += &self.assertions(root);
                }
            }),
        }
        // A statement expression has the value of its last statement.
        if matches!(statement.kind, StatementKind::Declaration(..)) {
            text + &assertions
        } else {
            assertions + &text
        }
    }
}

/// Assertions for the end of the original source.
fn layout_assertions(program: &Program) -> Vec<String> {
    let is_in_function =
        |place: Place| program.functions.iter().any(|it| (it.place..=it.end).contains(&place));
    let records = program.records.iter().filter(|it| it.is_complete && !is_in_function(it.place));
    let assertions = records.filter_map(|record| {
        let name = record.name.as_ref()?;
        let mut all = format!(
            "sizeof({name}) == {} && __alignof__({name}) >= {}",
            record.size, record.alignment
        );
        for field in &record.fields {
            all.extend(
                field
                    .name
                    .as_ref()
                    .map(|it| format!(" && __builtin_offsetof({name}, {it}) == {}", field.offset)),
            );
        }
        let names = record.fields.iter().filter_map(|it| it.name.as_ref());
        let undefined: String = names.map(|it| format!("\n#undef {it}")).collect();
        Some(format!("{undefined}\n_Static_assert({all}, \"{name}\");"))
    });
    assertions.collect()
}

/// Panics unless all of a program is read, clang agrees with its types and layouts, and its kernels build again.
pub fn check(source: &Source) -> Checked {
    let program = source.parse();
    for function in &program.functions {
        assert!(
            !matches!(function.body, Body::Unreadable(_)),
            "{}: {:?}",
            function.name,
            function.body
        );
    }
    let layouts = layout_assertions(&program);
    let original = [&source.text, layouts.concat().as_bytes()].concat();
    clang::run("-fsyntax-only", &source.options, &[original]);
    let mut pass = TypeAssertions { program: &program, seen: HashSet::new() };
    let sizes = program.defined_records.iter().map(|&id| {
        format!(
            "_Static_assert(sizeof({}) == {}, \"\");\n",
            program.record_name(id),
            program[id].size
        )
    });
    let sizes: String = sizes.collect();
    let rewritten: Vec<_> =
        program.kernels().map(|id| rewrite::rewrite(&mut pass, id).unwrap() + &sizes).collect();
    let names: Vec<_> = program.kernels().map(|id| &program[id].name).collect();
    let checked = names.iter().enumerate().map(|(at, name)| {
        let checks = [Checks::ALL, Checks::DEFAULT][at % 2];
        kernel::sanitize::rewrite(&program, name, checks).unwrap().source
    });
    if !rewritten.is_empty() {
        clang::run("-fsyntax-only", &source.plain_options(), &checked.collect::<Vec<_>>());
        clang::run("-fsyntax-only", &source.plain_options(), &rewritten);
    }
    Checked { kernels: rewritten.len(), types: pass.seen.len(), records: layouts.len() }
}
