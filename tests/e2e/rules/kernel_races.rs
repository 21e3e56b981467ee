//! A race with a kernel is an error only if its source shows that both commands use the same bytes.

use crate::support::*;
use std::collections::HashSet;

const HEAD: &str = "#define X get_global_id(0)\n#define Y get_global_id(1)\n\
    #define ADD(to, value) atom_add(to, (ulong) value)\n\
    void add(global ulong *to, int at) { ADD(&to[at], 1); }\n\
    void set(global int *to) { *to = 1; }\n";

/// The severity of the race between kernels with these bodies and numbers, or "none".
fn verdict(sandbox: &Sandbox, bodies: &[&str], numbers: [i32; 2]) -> String {
    let kernel = |(body, name)| format!("kernel void {name}(global int *p, int n) {{ {body} }}");
    let kernels: String = bodies.iter().zip(["first", "second"]).map(kernel).collect();
    let [first, second] = numbers.map(|number| number.to_string());
    sandbox
        .preloaded(&[&program("two_launches"), &(HEAD.to_string() + &kernels), &first, &second])
        .ok();
    let race = sandbox.findings().into_iter().find(|it| it["rule"] == "queue-race");
    race.map_or("none".into(), |race| race["severity"].as_str().unwrap().into())
}

#[test]
fn two_kernels_race_only_where_they_meet() {
    let sandbox = Sandbox::on_mock();
    let adds = "add((global ulong *)p, X); global ulong *q = (global ulong *)p + n; ADD(q, 2);";
    let strided = "for (int i = X; i < n; i += get_global_size(0)) p[i] = 1;";
    for (bodies, numbers, expected) in [
        (["p[n + X] = 1;"; 2], [0, 16], "none"),
        (["p[n + X] = 1;"; 2], [0, 15], "error"),
        (["p[n + X] = 1;", "p[100 + X] = p[X];"], [16, 0], "none"),
        (["p[n + X] = 1;", "p[100 + X] = p[X];"], [15, 0], "error"),
        (["p[p[500] + n] = 1;"; 2], [0, 0], "warning"),
        (["p += n; p[X] = 1;"; 2], [0, 16], "warning"),
        (["int i = X; i += n; p[i] = 1;"; 2], [0, 16], "warning"),
        (["set(p + n);"; 2], [0, 1], "warning"),
        ([adds; 2], [0, 0], "none"),
        (["atomic_inc(&p[X]);", "p[X] = 0;"], [0, 0], "error"),
        ([strided; 2], [99, 99], "error"),
        ([strided, "p[50] = 1;"], [99, 0], "warning"),
    ] {
        assert_eq!(verdict(&sandbox, &bodies, numbers), expected, "{bodies:?} {numbers:?}");
    }
}

#[test]
fn a_kernel_races_with_a_read_for_certain_only_if_it_is_sure_to_write() {
    let sandbox = Sandbox::on_mock();
    let counted = "long i; size_t at = get_local_size(0) * get_group_id(0);\
        for (i = at + get_local_id(0); i < n; i += 16) p[i] = 1;";
    for (body, number, expected) in [
        ("int x = 0; for (int i = 0; i < n; i++) x += p[i]; p[x % 8] = 1;", 0, "error"),
        (counted, 1, "error"),
        ("if (X >= n) return; p[X] = 1;", 1, "error"),
        ("if (X >= n) return; p[X] = 1;", 0, "none"),
        ("if (p[0]) return; p[X] = 1;", 0, "warning"),
        ("if (p[0] > 0) p[X] = 1;", 0, "warning"),
        ("p[0] && (p[1] = 1);", 0, "warning"),
        ("_Pragma(\"unroll\") for (int i = 0; i < n; i++) p[X] = 1;", 0, "warning"),
        ("while (n--) p[X] = 1;", 0, "warning"),
    ] {
        assert_eq!(verdict(&sandbox, &[body], [number, 0]), expected, "{body} {number}");
    }
}

#[test]
fn the_verdict_on_linear_subscripts_is_that_of_the_elements_themselves() {
    let (sandbox, mut random) = (Sandbox::on_mock(), fastrand::Rng::with_seed(3));
    let mut any = || {
        let (step, pitch) = (random.i32(1..4), [0, 48, 64][random.usize(..3)]);
        let (start, width, top) = (random.i32(0..70), random.i32(0..20), random.i32(0..4));
        let body = format!(
            "int x = X, y = Y; if (x < {width} && y >= {top}) p[n + y * {pitch} + {step} * x] = 1;"
        );
        let row = |y| (0..width.min(16)).map(move |x| start + y * pitch + step * x);
        (body, start, (top..4).flat_map(row).collect::<HashSet<_>>())
    };
    let mut seen = HashSet::new();
    for _ in 0..40 {
        let ((first, n, written), (second, m, also_written)) = (any(), any());
        let expected = if written.is_disjoint(&also_written) { "none" } else { "error" };
        assert_eq!(
            verdict(&sandbox, &[&first, &second], [n, m]),
            expected,
            "{first} {n} {second} {m}"
        );
        seen.insert(expected);
    }
    assert_eq!(seen.len(), 2);
}
