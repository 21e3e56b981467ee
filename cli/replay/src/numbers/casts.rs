//! Finds the type of the numbers behind a kernel's parameter. Libraries such as OpenCV pass all memory
//! as `uchar *` and cast it in the kernel, so for a pointer to bytes the casts decide.

use crate::numbers::element::Element;
use model::{Kernel, Object, preprocessor};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// How many calls deep a pointer is followed.
const MAX_DEPTH: usize = 6;

/// The tokens between the bracket that `tokens` starts with and its partner, and those after that.
fn enclosed<'a>(tokens: &'a [&'a str]) -> Option<(&'a [&'a str], &'a [&'a str])> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth == 0
    });
    end.filter(|&end| end > 0).map(|end| (&tokens[1..end], &tokens[end + 1..]))
}

fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[" | "{")) - i32::from(matches!(token, ")" | "]" | "}"))
}

/// Splits at the commas and semicolons that are in no brackets.
fn items<'a>(tokens: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += nesting(token);
        depth <= 0 && matches!(*token, "," | ";")
    })
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// Whether an expression has one of these pointers itself, and not only a byte behind it.
fn has_pointer(expression: &[&str], pointers: &FxHashSet<&str>) -> bool {
    (0..expression.len())
        .filter(|&at| pointers.contains(expression[at]))
        .any(|at| expression.get(at + 1) != Some(&"[") || expression[..at].last() == Some(&"&"))
}

/// What a program does with one pointer to bytes.
struct Uses<'a> {
    /// Each function's parameters and body. Branches of an `#if` may define it twice.
    functions: &'a FxHashMap<&'a str, Vec<[&'a [&'a str]; 2]>>,
    seen: FxHashSet<(&'a str, usize)>,
    /// The scalar types through which its memory is used. None is one that is unknown.
    types: Vec<Option<Element>>,
}

impl<'a> Uses<'a> {
    fn in_function(&mut self, function: &'a str, index: usize, depth: usize) {
        let Some(definitions) = self.functions.get(function) else { return };
        if depth > MAX_DEPTH {
            return self.types.push(None);
        }
        if self.seen.insert((function, index)) {
            for [parameters, body] in definitions {
                if let Some([.., name]) =
                    items(parameters).nth(index).filter(|it| it.contains(&"*"))
                {
                    self.in_body(body, name, depth);
                }
            }
        }
    }

    fn in_body(&mut self, body: &'a [&'a str], name: &'a str, depth: usize) {
        let is_byte = |token: &str| matches!(token, "char" | "uchar" | "void");
        let is_noise = |token: &&&str| token.contains("const") || token.contains("restrict");
        let (mut pointers, mut declared) = (FxHashSet::from_iter([name]), FxHashSet::default());
        for at in 0..body.len() {
            let (before, rest) = (&body[..at], &body[at + 1..]);
            let mut earlier = before.iter().rev().filter(|it| !is_noise(it));
            if earlier.next() == Some(&"*") && earlier.next().is_some_and(|it| is_byte(it)) {
                declared.insert(body[at]);
            }
            match (body[at], rest.first().copied()) {
                (variable, Some("=")) if declared.contains(variable) => {
                    let is_alias = items(rest).next().is_some_and(|it| has_pointer(it, &pointers));
                    pointers.extend(is_alias.then_some(variable));
                }
                (pointer, Some("["))
                    if pointers.contains(pointer) && before.last() != Some(&"&") =>
                {
                    self.types.push(Some(Element::BYTES))
                }
                ("*", Some(")")) => {
                    let ty = before.rsplit(|it| !is_name(it)).next().unwrap_or_default();
                    let operand = match &rest[1..] {
                        all @ ["(", ..] => enclosed(all).map_or(all, |(inside, _)| inside),
                        all => &all[..all.len().min(2)],
                    };
                    if has_pointer(operand, &pointers) && !ty.iter().any(|it| is_byte(it)) {
                        self.types.push(Element::parse(&ty.join(" ")).map(Element::scalar));
                    }
                }
                (function, Some("(")) if self.functions.contains_key(function) => {
                    let arguments = enclosed(rest).map_or(&[][..], |(inside, _)| inside);
                    for (index, argument) in items(arguments).enumerate() {
                        if has_pointer(argument, &pointers) {
                            self.in_function(function, index, depth + 1);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

fn functions<'a>(mut rest: &'a [&'a str]) -> FxHashMap<&'a str, Vec<[&'a [&'a str]; 2]>> {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    while let Some(&name) = rest.split_off_first() {
        if is_name(name)
            && rest.first() == Some(&"(")
            && let Some((parameters, after @ ["{", ..])) = enclosed(rest)
            && let Some((body, after)) = enclosed(after)
        {
            all.entry(name).or_default().push([parameters, body]);
            rest = after;
        }
    }
    all
}

/// `declared` is the parameter's own type: bytes, or None for `void`.
fn behind_bytes(
    tokens: &[&str],
    kernel: &str,
    index: usize,
    declared: Option<Element>,
) -> Option<Element> {
    let functions = functions(tokens);
    let (kernel, _) = functions.get_key_value(kernel)?;
    let mut uses = Uses { functions: &functions, seen: FxHashSet::default(), types: Vec::new() };
    uses.in_function(kernel, index, 0);
    if uses.types.iter().all(|ty| ty.is_some_and(|it| it.size == 1)) {
        return declared;
    }
    // Kernels that only move memory cast it to integers, whatever it holds.
    uses.types[0].filter(|ty| ty.is_float() && uses.types.iter().all(|other| *other == Some(*ty)))
}

/// Those of a kernel's parameters. None is one that is unknown.
pub fn elements(kernel: &Kernel) -> Arc<[Option<Element>]> {
    let sources = std::cell::LazyCell::new(|| {
        let parts = kernel.program.iter().flat_map(|it| [it].into_iter().chain(&it.units));
        parts.filter_map(|it| preprocessor::run(it)).flat_map(|it| it.tokens).collect::<Vec<_>>()
    });
    let each = kernel.parameters().iter().enumerate().map(|(index, parameter)| {
        let declared = Element::parse(&parameter.ty);
        let is_bytes = declared.map_or(parameter.ty.contains("void"), |it| it.stride() == 1);
        if !is_bytes || !parameter.ty.contains('*') {
            return declared;
        }
        let tokens: Vec<_> = sources.iter().map(|token| &*token.text).collect();
        behind_bytes(&tokens, kernel.name.as_deref()?, index, declared)
    });
    each.collect()
}

/// A program, which of its builds, and a kernel's name.
type KernelKey = (Option<(Object, u32)>, Option<Arc<str>>);

/// Works out each kernel's [`elements`] once.
#[derive(Default)]
pub struct Elements(FxHashMap<KernelKey, Arc<[Option<Element>]>>);

impl Elements {
    pub fn of(&mut self, kernel: &Kernel, index: usize) -> Option<Element> {
        let key = (kernel.program.as_ref().map(|it| (it.object, it.builds)), kernel.name.clone());
        *self.0.entry(key).or_insert_with(|| elements(kernel)).get(index)?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::Program;

    #[test]
    fn a_pointer_to_bytes_has_the_type_that_it_is_cast_to() {
        for (body, expected) in [
            ("p[i] = q[i] + 1;", Some("uchar")),
            ("*(global float *)(q + p[i]) = 1;", Some("uchar")),
            ("vstore4(v, 0, (global uchar *)(p + i));", Some("uchar")),
            ("*(global T *)(p + i * 16) = 1;", Some("float")),
            ("((global double *)&p[i])[0] = 1;", Some("double")),
            ("global uchar *const row = p + i, x = 0; *(global half *)row = 1;", Some("half")),
            ("store(i, p + 4);", Some("float")),
            ("*(global int *)p = 1;", None),
            ("*(global struct s *)p = s;", None),
            ("p[0] = 1; *(global float *)(p + 4) = 1;", None),
        ] {
            let source = format!(
                "void store(int i, global uchar *to) {{ ((global float *)to)[i] = 1; }}
                 kernel void k(global uchar *q, global uchar *p) {{ {body} }}"
            );
            let mut kernel = Kernel::default();
            kernel.name = Some("k".into());
            kernel.program = Some(Program::of_source(&source, "-DT=float4").into());
            let found = elements(&kernel)[1].map(|it| it.to_string());
            assert_eq!(found.as_deref(), expected, "{body}");
        }
    }
}
