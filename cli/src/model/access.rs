//! Whether a kernel reads or writes the memory behind a parameter, as far as its source shows that
//! without a compiler.

/// What a kernel does with some memory. A later one says more than an earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Unused,
    Reads,
    #[default]
    Unknown,
    Writes,
}

const ASSIGNMENTS: [&str; 13] =
    ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];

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

/// What a body does through the pointer called `name`. Macros that are unknown `may_hide` more.
pub fn in_body(name: &str, body: &[&str], may_hide: bool) -> Access {
    let uses = (0..body.len()).filter(|&at| body[at] == name);
    let plain = uses.map(|at| of_use(&body[..at], &body[at + 1..])).max().unwrap_or(Access::Unused);
    if may_hide { plain.max(Access::Unknown) } else { plain }
}

/// The function among whose arguments `before` ends.
fn enclosing<'a>(before: &[&'a str]) -> Option<&'a str> {
    let mut depth = 0;
    let opens = before.iter().rposition(|&token| {
        depth += i32::from(token == ")") - i32::from(token == "(");
        depth < 0 || token == ";"
    })?;
    before[..opens].last().copied().filter(|_| before[opens] == "(")
}

fn of_use(before: &[&str], mut after: &[&str]) -> Access {
    let (is_indexed, mut is_member) = (after.first() == Some(&"["), false);
    loop {
        let mut depth = 0;
        let closes = |token: &&str| {
            depth += i32::from(*token == "[") - i32::from(*token == "]");
            depth == 0
        };
        (after, is_member) = match after {
            ["[", ..] => {
                (&after[after.iter().position(closes).map_or(after.len(), |at| at + 1)..], false)
            }
            ["." | "->", _, rest @ ..] => (rest, true),
            _ => break,
        };
    }
    let assigns = |token: Option<&&str>| token.is_some_and(|token| ASSIGNMENTS.contains(token));
    let changes = |function: &str| {
        function.starts_with("write_image")
            || ((function.starts_with("atom_") || function.starts_with("atomic_"))
                && !function.starts_with("atomic_load"))
    };
    match before {
        [.., "." | "->"] => Access::Unused,
        [.., function, "(", "&"] if changes(function) => Access::Writes,
        [.., function, "("] if changes(function) && !is_indexed => Access::Writes,
        [.., ","]
            if !is_indexed && enclosing(before).is_some_and(|it| it.starts_with("vstore")) =>
        {
            Access::Writes
        }
        [.., ","] if !is_indexed && enclosing(before).is_some_and(|it| it.starts_with("vload")) => {
            Access::Reads
        }
        [.., "++" | "--"] if is_indexed => Access::Writes,
        [.., ";" | "{" | "}" | ")", "*"] | ["*"] if after.first() == Some(&"=") => Access::Writes,
        _ if (is_indexed || is_member) && assigns(after.first()) => Access::Writes,
        // A member may be an array, whose address this is.
        _ if !is_indexed || is_member => Access::Unknown,
        _ if assigns(after.iter().find(|&&token| token != ")")) => Access::Unknown,
        _ => match before.iter().rfind(|&&token| token != "(") {
            Some(&("&" | "++" | "--")) => Access::Unknown,
            _ => Access::Reads,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;
    use crate::model::{Program, declaration};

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
            ("atomic_add(&p[1], 1);", Writes),
            ("atomic_inc(p);", Writes),
            ("atomic_add(q, p[0]);", Reads),
            ("vstore4(vload4(f(i), q), i, p + 4);", Writes),
            ("vstore4(vload4(f(i), p), i, q);", Reads),
            ("p += 4; x = p[0];", Unknown),
            ("f(&(p[1]));", Unknown),
            ("(p[1])++;", Unknown),
            ("f(p[1].array);", Unknown),
            ("SET(p[1]);", Writes),
            ("\n#if __A\np[0] = 1;\n#endif\n", Unknown),
        ] {
            let source = format!(
                "#define SET(x) x = 1\nkernel void k(global int *p) {{ {code} }} p[0] = 1;"
            );
            let kernels = declaration::kernels(&Program::of_source(&source, ""));
            assert_eq!(kernels["k"].as_ref().unwrap()[0].access, expected, "{code}");
        }
    }
}
