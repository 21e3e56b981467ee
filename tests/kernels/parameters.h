// What tests/programs/runs_kernels.c passes to the kernels of this folder. A comment of the form
// `// RULE: MESSAGE` is the finding that its line must get. With `?` after the rule it is a warning.
//
// `a` and `fixed` hold 0 to 63, and `fixed` is read-only. `f` holds 64 multiples of 1.1. Nothing has written the 64
// elements of `fresh`. `c` has 8 elements and `l` has 16. `n` is 64. Any further parameters are images of 8 x 4.
#define PARAMETERS \
    global int *a, global float *f, global int *fixed, global int *fresh, constant int *c, local int *l, int n
#define ID ((int)get_global_id(0))
#define LOCAL_ID ((int)get_local_id(0))
