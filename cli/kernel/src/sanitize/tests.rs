use super::*;
use crate::syntax::tests::program;
use collector::sanitizer::Check;

fn checked(body: &str) -> Result<CheckedKernel, Unreadable> {
    let helper = "int wait(void) { barrier(CLK_LOCAL_MEM_FENCE); return 1; } typedef struct { int x, y; } P;";
    rewrite(
        &program(&format!("{helper}\nkernel void k(global int *a, int n) {{ {body} }}")),
        "k",
        Checks::ALL,
    )
}

#[test]
fn what_cannot_be_checked_is_named() {
    for (body, check, limit) in [
        (
            "*a = get_local_id(0) ? wait() : 0;",
            Check::Divergence,
            "barriers are not checked, because an expression decides whether one is reached (k.cl:2)",
        ),
        (
            "again: if (wait() < n) goto again;",
            Check::Divergence,
            "barriers are not checked, because k has a `goto` (k.cl:2)",
        ),
        (
            "**(global int *global *)a = 1;",
            Check::Uninitialised,
            "uninitialised reads are not checked, because a pointer cannot be followed (k.cl:2)",
        ),
        (
            "vendor_store(a);",
            Check::Uninitialised,
            "the accesses of vendor_store() are not checked (k.cl:2)",
        ),
    ] {
        let kernel = checked(body).unwrap();
        assert_eq!((&kernel.limits[0][..], kernel.checks), (limit, Checks::ALL.without(check)));
    }
    assert_eq!(checked("*a = n ? wait() : 0;").unwrap().checks, Checks::ALL);
}

#[test]
fn what_would_be_printed_with_another_meaning_is_refused() {
    for (body, reason) in [
        (
            "typedef float V[4] __attribute__((aligned(16)));",
            "an aligned typedef of an array or a pointer is not supported",
        ),
        (
            "P p = {n, n}; struct { P p; } q = {.p = p, .p.x = 1};",
            "an initializer changes a part of a value that it has given",
        ),
    ] {
        assert_eq!(checked(body).err().unwrap().reason, reason);
    }
}

#[test]
fn only_branches_that_may_vary_get_a_vote() {
    for (body, votes) in [
        ("for (int i = 0; i < a[n]; i++) { if (get_local_id(0) < i) a[i] = 0; wait(); }", 0),
        ("wait(); if (get_local_id(0)) return; *a = 1;", 0),
        ("int m = n; if (get_local_id(0)) m++; if (m) wait();", 1),
        ("for (int i = 0; i < n; i++) { wait(); if (a[get_global_id(0)]) break; }", 2),
    ] {
        assert_eq!(
            checked(body).unwrap().source.matches("__ct_vote(__ct,").count(),
            votes,
            "{body}"
        );
    }
}
