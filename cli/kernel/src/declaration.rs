//! Reads the names and types of a kernel's parameters from its preprocessed source. Drivers report them
//! only for programs that were built with `-cl-kernel-arg-info`, and even then do not resolve typedefs.

use crate::access::{self, Declared, Functions, PointerTracker};
use collector::preprocessor::Preprocessed;
use collector::preprocessor::tokens::{self, Token, UNKNOWN};
use std::collections::HashMap;

/// A typedef of more tokens than this is treated as unknown.
const MAX_TYPE: usize = 64;

/// Each kernel's parameters. None for a kernel whose declaration depends on a driver's macros.
pub type Declarations = HashMap<String, Option<Vec<Declared>>>;

/// What each name stands for. None if that is not certain.
type Typedefs<'a> = HashMap<&'a str, Option<Vec<Token>>>;

/// Splits tokens that start with a bracket into those inside the brackets and those after them.
fn enclosed<'a>(rest: &'a [Token], [open, close]: [&str; 2]) -> Option<(&'a [Token], &'a [Token])> {
    let mut depth = 0;
    let end = rest.iter().position(|token| {
        depth += i32::from(token.is(open)) - i32::from(token.is(close));
        depth == 0
    });
    end.filter(|&end| end > 0).map(|end| (&rest[1..end], &rest[end + 1..]))
}

fn without_attributes(mut rest: &[Token]) -> Vec<Token> {
    let mut kept = Vec::new();
    while let Some(token) = rest.split_off_first() {
        match token.is("__attribute__").then(|| enclosed(rest, ["(", ")"])).flatten() {
            // A vector attribute changes the type, which is then unknown.
            Some((inside, after)) if inside.iter().any(|it| it.text.contains("vector_")) => {
                kept.insert(kept.len().saturating_sub(1), Token::new(UNKNOWN));
                rest = after;
            }
            Some((_, after)) => rest = after,
            None => kept.push(token.clone()),
        }
    }
    kept
}

fn resolve(ty: &[Token], typedefs: &Typedefs) -> Vec<Token> {
    let mut plain = Vec::<Token>::new();
    for token in ty {
        match typedefs.get(&*token.text).filter(|_| !plain.last().is_some_and(|it| it.is("struct")))
        {
            None => plain.push(token.clone()),
            Some(None) => plain.push(Token::new(UNKNOWN)),
            Some(Some(meaning)) => {
                // Before a typedef of a pointer, `const` qualifies the pointer and not the memory.
                plain.retain(|it| !it.is("const") || !meaning.iter().any(|it| it.is("*")));
                plain.extend_from_slice(meaning);
            }
        }
    }
    plain
}

fn typedefs(all: &[Token]) -> Typedefs<'_> {
    let mut known = Typedefs::new();
    for statement in all.split(|it| it.is("typedef")).skip(1) {
        let statement = statement.split(|it| it.is(";")).next().unwrap_or_default();
        let is_plain = |it: &Token| it.is_name() || it.is("*") || it.is(UNKNOWN);
        let [ty @ .., name] = statement else { continue };
        if statement.iter().all(is_plain) {
            let meaning = Some(resolve(ty, &known)).filter(|it| it.len() <= MAX_TYPE);
            // Conflicting typedefs, in the branches of an `#if` or in two functions, give no type.
            let entry = known.entry(&*name.text).or_insert_with(|| meaning.clone());
            entry.take_if(|first| Some(&*first) != meaning.as_ref());
        }
    }
    known
}

fn parameter(tokens: &[Token], typedefs: &Typedefs) -> Option<Declared> {
    let array = tokens.iter().position(|it| it.is("["));
    let (name, ty) = tokens[..array.unwrap_or(tokens.len())].split_last()?;
    (name.is_name() && !ty.is_empty() && !tokens.iter().any(|it| it.is("#") || it.is("(")))
        .then_some(())?;
    let mut ty = resolve(ty, typedefs);
    ty.extend(array.map(|_| Token::new("*")));
    let ty = if ty.iter().any(|it| it.is(UNKNOWN)) { String::new() } else { tokens::spell(&ty) };
    Some(Declared {
        name: name.text.to_string(),
        access: access::of_type(&ty),
        ty,
        footprint: None,
    })
}

pub fn kernels(source: &Preprocessed) -> Declarations {
    let mut kernels = Declarations::new();
    let all = without_attributes(&source.tokens);
    let (typedefs, functions) = (typedefs(&all), Functions::of(&all));
    let mut tracker = PointerTracker::new(&functions);
    for rest in all.split(|it| it.is("kernel") || it.is("__kernel")).skip(1) {
        let open = rest.iter().position(|it| !it.is_name() && !it.is("#") && !it.is(UNKNOWN));
        let Some((head, rest)) = open.map(|at| rest.split_at(at)) else { continue };
        let (Some(name), Some((list, rest))) = (head.last(), enclosed(rest, ["(", ")"])) else {
            continue;
        };
        let list =
            list.split(|it| it.is(",")).filter(|it| !it.is_empty() && **it != [Token::new("void")]);
        let mut params: Option<Vec<_>> = list.map(|it| parameter(it, &typedefs)).collect();
        if rest.first().is_none_or(|it| it.is(";")) {
            continue;
        }
        if let Some(params) = &mut params {
            access::read_body(&name.text, params, &mut tracker, source.has_gaps);
        }
        // Conflicting definitions, from the branches of an `#if`, make the parameters unknown.
        let known = kernels.entry(name.text.to_string()).or_insert_with(|| params.clone());
        let names = |all: &[Declared]| -> Vec<_> {
            all.iter().map(|param| (param.name.clone(), param.ty.clone())).collect()
        };
        known.take_if(|known| Some(names(known)) != params.as_deref().map(names));
    }
    kernels
}

/// The declarations of a source that includes no files.
#[cfg(test)]
pub(crate) fn kernels_in(source: &str, options: &str) -> Declarations {
    use collector::preprocessor::{self, Build, File, Files};
    struct NoFiles;
    impl Files for NoFiles {
        fn open(&mut self, _: &std::path::Path) -> Option<File> {
            None
        }
    }
    let build = Build {
        source: source.as_bytes(),
        options: options.as_bytes(),
        added_options: b"",
        directory: "/".as_ref(),
        embedded: &[],
        extensions: None,
    };
    kernels(&preprocessor::run(&build, &mut NoFiles).unwrap())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(source: &str) -> Option<String> {
        let found = kernels_in(source, "-DT=double");
        let params = found["k"].as_ref()?.iter().map(|it| format!("{}|{}", it.ty, it.name));
        Some(params.collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn declarations_are_those_that_the_compiler_saw() {
        for (source, expected) in [
            (
                "// kernel void k(int no)\n__kernel __attribute__((reqd_work_group_size(1,1,1)))\n\
                 void k(global const float *in, /* x, */ uint  n, global T a[]) {}",
                Some("global const float *|in, uint|n, global double *|a"),
            ),
            (
                "#if 0\nkernel void k(int old) {}\n#endif\n#define K(n) kernel void n(T f)\nK(k) {}",
                Some("double|f"),
            ),
            (
                "typedef T real; typedef global real *row; kernel void k(const row r) {}",
                Some("global double *|r"),
            ),
            (
                "#ifdef __X\ntypedef int t;\n#else\ntypedef T t;\n#endif\nkernel void k(t x) {}",
                Some("|x"),
            ),
            ("typedef T v __attribute__((ext_vector_type(4))); kernel void k(v x) {}", Some("|x")),
            ("kernel void k(int x\n#if __Y\n, int y\n#endif\n) {}", None),
            (
                "#include <lost.h>\n#if Z\nkernel void k(int x) {}\n#else\nkernel void k(T x) {}\n#endif",
                None,
            ),
        ] {
            assert_eq!(declared(source).as_deref(), expected, "{source}");
        }
    }
}
