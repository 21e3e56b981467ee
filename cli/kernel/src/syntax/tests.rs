use super::*;
use crate::rewrite::{Pass, Unchanged};
use collector::preprocessor::{Build, DriverMacros, File, Files, Question};

pub struct NoFiles;

impl Files for NoFiles {
    fn open(&mut self, _: &std::path::Path) -> Option<File> {
        None
    }
}

/// As a driver for OpenCL C 1.2 with doubles and 64-bit atomics reads it.
pub fn program(source: &str) -> Program {
    let build = Build {
        source: source.as_bytes(),
        options: b"",
        added_options: b"",
        directory: "/".as_ref(),
        embedded: &[],
        extensions: None,
    };
    let mut macros = DriverMacros::default();
    loop {
        match Program::for_driver("k.cl", &build, &mut NoFiles, &macros, 64) {
            Ok(program) => return program.unwrap(),
            Err(probe) => macros.assume(&probe, |question| match question {
                Question::Value(_) => 120,
                Question::IsDefined(name) => name.starts_with("cl_khr_").into(),
            }),
        }
    }
}

fn reason(source: &str) -> String {
    let program = program(source);
    program.kernel("k").and_then(|it| program.reached(&[it])).unwrap_err().to_string()
}

#[test]
fn what_cannot_be_read_affects_only_the_kernels_that_reach_it() {
    let source = "int bad(void) { int (^b)(void) = ^{ return 1; }; return b(); }\n\
                  typedef int v __attribute__((vector_size(16)));\n\
                  kernel void fine(global int *p) { *p = 1; }\n";
    assert!(program(source).kernel("fine").is_ok());
    assert_eq!(
        reason(&format!("{source}kernel void k() {{ bad(); }}")),
        "blocks are not supported (k.cl:1)"
    );
    let vector = "the attribute `vector_size` is not supported (k.cl:2)";
    assert_eq!(reason(&format!("{source}kernel void k(global v *p) {{}}")), vector);
    assert_eq!(
        reason("void f(); void g() { f(); } void f() { g(); } kernel void k() { f(); }"),
        "f calls itself (k.cl:1)"
    );
}

#[test]
fn absurd_nesting_is_refused_and_long_chains_are_read() {
    let kernel = |body: String| format!("kernel void k(global int *p) {{ {body} }}");
    for (open, close) in [
        ("(", ")"),
        ("- ", ""),
        ("1 + ", ""),
        ("p[", "]"),
        ("*p = ", ""),
        ("1 ? 1 : ", ""),
        ("(int)", ""),
    ] {
        let source = kernel(format!("*p = {}1{};", open.repeat(100_000), close.repeat(100_000)));
        assert_eq!(reason(&source), "more than 5000 levels are nested (k.cl:1)", "{open}");
    }
    assert!(
        reason(&kernel("{".repeat(100_000) + &"}".repeat(100_000))).starts_with("more than 5000")
    );
    let program = program(&kernel(format!(
        "{} *p = {}1;",
        "if (*p) *p = 2; else ".repeat(2000),
        "*p + ".repeat(2500)
    )));
    let text =
        crate::rewrite::rewrite(&mut Unchanged(&program), program.kernel("k").unwrap()).unwrap();
    assert_eq!((text.matches("else if").count(), text.matches(" + ").count()), (1999, 2500));
}

#[test]
fn initializers_get_their_braces_back() {
    let types = "struct P { int x, y; }; struct S { struct P a[2]; union { int i; float f; }; char s[4]; };";
    for (declaration, expected) in [
        ("int v[][2] = {1, 2, 3}", "{{1, 2}, {3}}"),
        ("int v[8] = {[5] = 1, 2, [1] = 3,}", "{[1] = 3, [5] = 1, [6] = 2}"),
        (
            "struct S v = {1, 2, {3}, 4, \"ab\"}",
            "{.a = {{.x = 1, .y = 2}, {.x = 3}}, .__ct_field1 = {.i = 4}, .s = \"ab\"}",
        ),
        (
            "struct S v = {.f = 1, .a[1].y = 2, .a[0].y = 3, 4}",
            "{.a = {{.y = 3}, {.x = 4, .y = 2}}, .__ct_field1 = {.f = 1}}",
        ),
    ] {
        let program = program(&format!("{types} constant {declaration};"));
        let variable = program.variables.last().unwrap();
        assert_eq!(
            Unchanged(&program).initializer(variable.initializer.as_ref().unwrap(), &variable.ty),
            expected
        );
    }
}
