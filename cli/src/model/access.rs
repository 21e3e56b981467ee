//! Whether a kernel reads or writes the memory behind a parameter, as far as its source shows that
//! without a compiler.

use regex_lite::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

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

pub fn tokens(source: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let literal = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
        Regex::new(&format!(r"\w+|{literal}|<<=|>>=|\+\+|--|->|&&|[-+*/%&|^<>=!]=|\S"))
            .expect("it is valid")
    });
    TOKEN.find_iter(source).map(|token| token.as_str())
}

/// Whether a text has these bytes, other than within a word.
pub fn mentions(text: &[u8], what: &[u8]) -> bool {
    let is_word =
        |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    memchr::memmem::find_iter(text, what).any(|at| {
        !is_word(what.first())
            || !(is_word(text[..at].last()) || is_word(text.get(at + what.len())))
    })
}

/// What a parameter's qualifiers promise.
pub fn of_type(ty: &str) -> Access {
    let pointee = ty.split('*').next().unwrap_or(ty);
    let has =
        |words: &[&str]| tokens(pointee).any(|word| words.contains(&word.trim_start_matches('_')));
    match () {
        _ if has(&["write_only"]) => Access::Writes,
        _ if has(&["read_write", "pipe"]) => Access::Unknown,
        _ if !ty.contains('*') && !ty.contains("image") => Access::Unknown,
        _ if !ty.contains('*') || has(&["const", "constant"]) => Access::Reads,
        _ => Access::Unknown,
    }
}

/// What the preprocessor may hide in a kernel's body.
pub struct Macros<'a> {
    includes: bool,
    /// Those that take arguments.
    functions: HashSet<&'a str>,
    /// Every word in any definition.
    words: HashSet<&'a str>,
}

impl<'a> Macros<'a> {
    pub fn of(source: &'a str) -> Self {
        let mut macros = Self { includes: false, functions: HashSet::new(), words: HashSet::new() };
        for directive in source.lines().filter_map(|line| line.trim_start().strip_prefix('#')) {
            macros.includes |= directive.trim_start().starts_with("include");
            if let Some(definition) = directive.trim_start().strip_prefix("define") {
                macros
                    .functions
                    .extend(definition.split_once('(').map(|(name, _)| name.trim_start()));
                macros.words.extend(tokens(definition));
            }
        }
        macros
    }
}

/// The tokens within the braces that `rest` starts with. None if they depend on an `#if`.
pub fn body(rest: &str) -> Option<Vec<&str>> {
    let (mut all, mut depth) = (tokens(rest), 1);
    all.next().filter(|&first| first == "{")?;
    let body: Vec<_> = all
        .take_while(|&token| {
            depth += i32::from(token == "{") - i32::from(token == "}");
            depth > 0
        })
        .collect();
    body.windows(2).all(|pair| pair[0] != "#" || pair[1] == "pragma").then_some(body)
}

/// What a body does through the pointer called `name`.
pub fn in_body(name: &str, body: &[&str], macros: &Macros) -> Access {
    let uses = (0..body.len()).filter(|&at| body[at] == name);
    let plain = uses.map(|at| of_use(&body[..at], &body[at + 1..])).max().unwrap_or(Access::Unused);
    let may_hide = macros.includes
        || macros.words.contains(name)
        || body.iter().any(|token| macros.functions.contains(token));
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
            ("SET(p[1]);", Unknown),
        ] {
            let (code, macros) =
                (format!("{{ {code} }} p[0] = 1;"), Macros::of("#define SET(x) x = 1"));
            assert_eq!(in_body("p", &body(&code).unwrap(), &macros), expected, "{code}");
        }
        assert_eq!(body("{\n#if A\np[0] = 1;\n#endif\n}"), None);
    }
}
