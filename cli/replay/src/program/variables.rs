//! Tells whether a program may have variables that last from one launch to the next. A driver gives
//! their total size, but Intel's CPU runtime and Oclgrind count constants and strings too.

use model::Program;
use rustc_hash::FxHashSet;

/// None if it is no SPIR-V.
fn are_in_spirv(il: &[u8]) -> Option<bool> {
    const MAGIC: u32 = 0x0723_0203;
    const OP_VARIABLE: u32 = 59;
    const OP_DECORATE: u32 = 71;
    const CROSS_WORKGROUP: u32 = 5;
    const CONSTANT: u32 = 22;
    let words: Vec<_> = il.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (mut rest, mut constants) = (words.strip_prefix(&[MAGIC])?.get(4..)?, FxHashSet::default());
    while let Some(&first) = rest.first() {
        match (first & 0xFFFF, rest.split_off(..(first >> 16).max(1) as usize)?) {
            (OP_DECORATE, &[_, id, CONSTANT]) => _ = constants.insert(id),
            (OP_VARIABLE, &[_, _, id, CROSS_WORKGROUP, ..]) if !constants.contains(&id) => {
                return Some(true);
            }
            _ => {}
        }
    }
    Some(false)
}

pub fn may_be_in(program: &Program) -> bool {
    if !program.units.is_empty() {
        return program.units.iter().any(|unit| may_be_in(unit));
    }
    if program.code.source.is_none() {
        return program.code.il.as_deref().and_then(are_in_spirv).unwrap_or(true);
    }
    // Without this option the language is OpenCL C 1.x, which has none.
    let options = String::from_utf8_lossy(program.options.as_deref().unwrap_or_default());
    options.split("-cl-std=").skip(1).any(|version| !version.starts_with("CL1"))
        && program.declarations().may_have_variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_types_and_prototypes_are_no_variables() {
        let has = |code: &str| {
            let source = format!("void f(int x) {{ int y = x; }} {code} kernel void k() {{}}");
            may_be_in(&Program::of_source(&source, "-cl-std=CL2.0"))
        };
        for code in [
            "global int n;",
            "float all[2] = {1, 2};",
            "struct s { int a; } one;",
            "atomic_int n = ATOMIC_VAR_INIT(0);",
            "void g() { static global int n; }",
        ] {
            assert!(has(code), "{code}");
        }
        for code in [
            "constant float all[2] = {1, 2};",
            "const sampler_t s = 0;",
            "struct s; struct s { int a; }; typedef struct { int a; } t; enum { A = 1 };",
            "static int g(global int *p); void h() { static constant int n = 1; };",
        ] {
            assert!(!has(code), "{code}");
        }
    }
}
