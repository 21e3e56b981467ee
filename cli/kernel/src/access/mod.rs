//! Works out from a kernel's source, without a compiler, whether it reads or writes the memory behind
//! each parameter, and which part of that memory.

mod control;
mod footprint;
mod functions;
mod pointer;
mod polynomial;

use crate::number_type;
use control::ControlFlow;
use std::sync::Arc;

pub use footprint::{AccessedExtent, Coverage, Footprint, LaunchGeometry};
pub use functions::Functions;
pub use pointer::PointerTracker;

/// How a kernel accesses some memory. Later variants take precedence when accesses are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Unused,
    Reads,
    /// It uses the memory with atomic functions only.
    Atomic,
    #[default]
    Unknown,
    Writes,
}

impl Access {
    /// The combined access of a function that makes all of these accesses.
    fn of_all(all: impl Iterator<Item = Self> + Clone) -> Self {
        match all.clone().max().unwrap_or(Self::Unused) {
            Self::Atomic if all.into_iter().any(|it| it == Self::Reads) => Self::Writes,
            most => most,
        }
    }
}

/// A kernel's parameter, as its source declares and uses it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    /// The type, with typedefs resolved. Empty if it is unknown.
    pub ty: String,
    pub access: Access,
    /// None if the source does not show which part of the memory is used.
    pub footprint: Option<Arc<Footprint>>,
}

/// What a parameter's qualifiers promise.
pub fn of_type(ty: &str) -> Access {
    let pointee = ty.split('*').next().unwrap_or(ty);
    let has = |words: &[&str]| {
        pointee.split(' ').any(|word| words.contains(&word.trim_start_matches('_')))
    };
    match () {
        _ if has(&["write_only"]) => Access::Writes,
        _ if has(&["read_write", "pipe"]) => Access::Unknown,
        _ if !ty.contains('*') && !ty.contains("image") => Access::Unknown,
        _ if !ty.contains('*') || has(&["const", "constant"]) => Access::Reads,
        _ => Access::Unknown,
    }
}

fn element_bytes(ty: &str) -> Option<usize> {
    let (pointee, _) = ty.split_once('*').filter(|(_, rest)| !rest.contains('*'))?;
    let is_space = |word: &&str| matches!(word.trim_start_matches('_'), "global" | "constant");
    number_type::size_of(&Vec::from_iter(pointee.split(' ').filter(|it| !is_space(it))).join(" "))
}

/// Fills in the access and the footprint of a kernel's parameters from its body. `may_hide` is true if a
/// missing header may contain further accesses.
pub fn read_body<'a>(
    kernel: &'a str,
    parameters: &mut [Declared],
    tracker: &mut PointerTracker<'a>,
    may_hide: bool,
) {
    let types: Vec<_> = parameters.iter().map(|it| it.ty.clone()).collect();
    let is_integer = |index: usize| {
        types
            .get(index)
            .is_some_and(|ty| polynomial::is_integer_type(&Vec::from_iter(ty.split(' '))))
    };
    let is_signed = |index: usize| {
        number_type::numeric(&types[index]).is_none_or(|(name, ..)| !name.starts_with('u'))
    };
    let only = match tracker.functions.named(kernel) {
        [only] if !may_hide => Some(only),
        _ => None,
    };
    let control = only.and_then(|function| {
        let names = function.parameters.iter().copied().enumerate();
        ControlFlow::of(function.body()?, names.filter(|&(index, _)| is_integer(index)))
    });
    for (index, parameter) in parameters.iter_mut().enumerate() {
        if number_type::numeric(&parameter.ty).is_some() {
            continue;
        }
        let promised = parameter.access;
        let believed = |found: Access| if found == Access::Unknown { promised } else { found };
        let found = tracker.access(kernel, index);
        parameter.access = believed(if may_hide { found.max(Access::Unknown) } else { found });
        if let Some((function, control)) = only.zip(control.as_ref())
            && let Some(body) = function.body()
            && let Some(mut all) = tracker.dereferences(function, index)
        {
            all.iter_mut().for_each(|it| {
                it.is_direct &= it.access != Access::Unknown;
                it.access = believed(it.access);
            });
            let is_fixed = body.changes(&parameter.name, body.whole()) == 0;
            let element = element_bytes(&parameter.ty).filter(|_| is_fixed);
            parameter.footprint = Some(Arc::new(Footprint::new(all, control, element, is_signed)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;
    use crate::declaration;

    #[test]
    fn qualifiers_promise_only_what_they_say() {
        let types =
            ["global const float *", "__constant int*", "image2d_t", "__write_only image2d_t"];
        assert_eq!(types.map(of_type), [Reads, Reads, Reads, Writes]);
        let types = ["global float * const", "read_write image2d_t", "const pointer_t"];
        assert_eq!(types.map(of_type), [Unknown; 3]);
    }

    #[test]
    fn a_body_is_believed_only_where_it_is_plain() {
        for (code, expected) in [
            ("x = p[i] + p[q[j]] == 2; s.p = 1;", Reads),
            ("q[p[i]] = sin(p[0]);", Reads),
            ("x = q[0];", Unused),
            ("p[q[i]].x <<= 1;", Writes),
            ("++p[0]; f(p);", Writes),
            ("if (a) *p = 1;", Writes),
            ("atomic_add(&p[1], 1);", Atomic),
            ("atomic_inc(p);", Atomic),
            ("atom_add((volatile global long *)(p + 2 * i), 1); add(&p[i]);", Atomic),
            ("global int *q = p + 4; atomic_fetch_add_explicit(q, 1, order);", Atomic),
            ("if (p[0]) atomic_inc(p);", Writes),
            ("atomic_inc(p); f(p);", Unknown),
            ("atomic_add(q, p[0]);", Reads),
            ("vstore4(vload4(f(i), q), i, p + 4);", Writes),
            ("vstore4(vload4(f(i), p), i, q);", Reads),
            ("p += 4; x = p[0] + *p * y;", Reads),
            ("x = get(p) + ((global const int4 *)p)[1].x; if (p && !q) x = sizeof(p[0]);", Reads),
            ("set(q, p + 1);", Writes),
            ("set(p, q);", Reads),
            ("global int *q; q = &p[1]; *q = 1;", Writes),
            ("global int *q = p; if (a) q = r; *q = 1;", Unknown),
            ("global int *q = a ? p : r; *q = 1;", Unknown),
            ("s.pointer = p;", Unknown),
            ("x = (ulong)&p[1];", Unknown),
            ("f(&(p[1]));", Unknown),
            ("(p[1])++;", Writes),
            ("*p++ = 1;", Writes),
            ("f(p[1].array);", Unknown),
            ("f(p[1].number);", Reads),
            ("SET(p[1]);", Writes),
            ("\n#if __A\nx = 0; p[0] = 1;\n#endif\n", Unknown),
            ("\n#if __A\nx = 0; atomic_inc(p);\n#endif\n", Atomic),
            ("if (a) {\n#if __A\n}\n#else\n}\n#endif\nx = 0; p[0] = 1;", Unknown),
        ] {
            let source = format!(
                "#define SET(x) x = 1\nstruct s {{ int number, array[2]; }};\n\
                 void add(global int *to) {{ atomic_add(to, 1); }}\n\
                 int get(global int *from) {{ return *from; }}\n\
                 void set(global int *from, global int *to) {{ to[0] = get(from); }}\n\
                 kernel void k(global int *p) {{ {code} }} p[0] = 1;"
            );
            let kernels = declaration::kernels_in(&source, "");
            assert_eq!(kernels["k"].as_ref().unwrap()[0].access, expected, "{code}");
        }
    }

    #[test]
    fn no_jumble_of_words_makes_the_reader_fail() {
        let words: Vec<_> =
            "p p p n i q ( ) [ ] { } ; ; , = * & + - < . -> ++ ? && if else for while do \
            return break int global sizeof 1 get_global_id(0) p[i] (n) {} atomic_inc(p) k(p,n) (;;)"
                .split(' ')
                .collect();
        let mut random = fastrand::Rng::with_seed(7);
        let mut is_written = |_| {
            let body =
                Vec::from_iter((0..random.usize(..12)).map(|_| words[random.usize(..words.len())]));
            let source = format!("kernel void k(global int *p, int n) {{ {}; }}", body.join(" "));
            let kernels = declaration::kernels_in(&source, "");
            kernels["k"].as_ref().is_some_and(|all| all[0].access == Writes)
        };
        assert!((0..20_000).filter(|&round| is_written(round)).count() > 0);
    }

    #[test]
    fn deep_and_long_sources_are_read_to_their_ends() {
        let chain: String =
            (1..20_000).map(|n| format!("void f{n}(global int *p) {{ f{}(p); }}", n - 1)).collect();
        for (helpers, body, expected) in [
            (chain, "f19999(p);".to_string(), Unknown),
            (String::new(), "if (n) ".repeat(20_000) + "p[0] = 1;", Writes),
            (
                String::new(),
                format!("{}p{}[0] = 1;", "(".repeat(20_000), ")".repeat(20_000)),
                Writes,
            ),
            (String::new(), "{ int i = n; p[i] += 1; }".repeat(20_000), Writes),
        ] {
            let source = format!("{helpers} kernel void k(global int *p, int n) {{ {body} }}");
            let kernels = declaration::kernels_in(&source, "");
            assert_eq!(kernels["k"].as_ref().unwrap()[0].access, expected);
        }
    }
}
