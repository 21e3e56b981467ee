use super::Access::*;
use super::*;
use crate::declaration::parameters_in;

#[test]
fn qualifiers_promise_only_what_they_say() {
    let types = ["global const float *", "__constant int*", "image2d_t", "__write_only image2d_t"];
    assert_eq!(types.map(of_type), [Reads, Reads, Reads, Writes]);
    let types = ["global float * const", "read_write image2d_t", "const pointer_t"];
    assert_eq!(types.map(of_type), [Unknown; 3]);
}

#[test]
fn a_body_is_believed_only_where_it_is_plain() {
    for (code, expected) in [
        ("x = p[i] + p[q[j]] == 2; s.number = 1;", Reads),
        ("q[p[i]] = sin(p[0]);", Reads),
        ("x = q[0];", Unused),
        ("((global int2 *)p)[q[i]].x <<= 1;", Writes),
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
        ("f(((global struct s *)p)[1].array);", Unknown),
        ("f(((global struct s *)p)[1].number);", Reads),
        ("SET(p[1]);", Writes),
        ("global int *u = 0, *v = 0; for (;;) { x = *u; u = v; v = p; }", Reads),
        ("global int *u = q; for (;;) { *u = 1; u = p; }", Unknown),
        ("global int *u = p, **to = &u; **to = 1;", Unknown),
        ("*((global struct s *)p)->pointer = 1;", Unknown),
        ("*({ p; }) = 1;", Unknown),
        ("*same(p) = 1;", Unknown),
        ("again(p);", Unknown),
        ("later(p);", Writes),
        ("asm(\"st [%0], 1;\" :: \"l\"(p));", Unknown),
        ("x = sincos(1.f, (global float *)p);", Writes),
        ("{ int p[2]; p[0] = 1; }", Unused),
        ("\n#if __A\nx = 0; p[0] = 1;\n#endif\n", Unknown),
        ("\n#if __A\nx = 0; atomic_inc(p);\n#endif\n", Atomic),
        ("if (a) {\n#if __A\n}\n#else\n}\n#endif\nx = 0; p[0] = 1;", Writes),
    ] {
        let source = format!(
            "#define SET(x) x = 1\nstruct s {{ int number, array[2]; global int *pointer; }};\n\
                 void add(global int *to) {{ atomic_add(to, 1); }}\n\
                 int get(global int *from) {{ return *from; }}\n\
                 void set(global int *from, global int *to) {{ to[0] = get(from); }}\n\
                 global int *same(global int *p) {{ return p; }}\n\
                 void again(global int *p) {{ again(p); }} void later(global int *p);\n\
                 kernel void k(global int *p, global int *q, global int *r, int a, int i, int j) {{\n\
                 int x, y; struct s s; {{ {code} }} }} void later(global int *p) {{ set(p, p); }}"
        );
        assert_eq!(parameters_in(&source, "").unwrap()[0].access, expected, "{code}");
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
        parameters_in(&source, "").is_some_and(|all| all[0].access == Writes)
    };
    assert!((0..5000).filter(|&round| is_written(round)).count() > 0);
}

#[test]
fn deep_and_long_sources_are_read_to_their_ends() {
    let chain: String =
        (1..20_000).map(|n| format!("void f{n}(global int *p) {{ f{}(p); }}", n - 1)).collect();
    for (helpers, body, expected) in [
        (chain, "f19999(p);".to_string(), Unknown),
        (String::new(), "if (n) ".repeat(2000) + "p[0] = 1;", Writes),
        (String::new(), format!("p[{}0] = 1;", "n + ".repeat(4000)), Writes),
        // No compiler takes this many levels, and nor does the parser.
        (String::new(), "if (n) ".repeat(20_000) + "p[0] = 1;", Unknown),
        (String::new(), format!("{}p{}[0] = 1;", "(".repeat(1000), ")".repeat(1000)), Writes),
        (String::new(), "{ int i = n; p[i] += 1; }".repeat(20_000), Writes),
    ] {
        let source = format!("{helpers} kernel void k(global int *p, int n) {{ {body} }}");
        assert_eq!(parameters_in(&source, "").unwrap()[0].access, expected);
    }
}
