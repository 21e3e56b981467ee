#include "parameters.h"

void wait(void) { barrier(CLK_LOCAL_MEM_FENCE); } // divergence: only some work-items of a work-group reach `barrier(CLK_LOCAL_MEM_FENCE)`, because they differ in `a[(int)get_global_id(0)] < 56` at

kernel void returns_early(PARAMETERS) {
    if (ID >= n - 3) return;
    l[LOCAL_ID] = ID;
    barrier(CLK_LOCAL_MEM_FENCE); // divergence: only some work-items of a work-group reach `barrier(CLK_LOCAL_MEM_FENCE)`, because they differ in `(int)get_global_id(0) >= n - 3` at
    a[ID] = l[0];
}

kernel void in_a_helper(PARAMETERS) {
    if (a[ID] < 56) wait();
}

kernel void uneven_loop(PARAMETERS) {
    for (int i = LOCAL_ID; i < 20; i += 16) {
        a[ID] += i;
        barrier(CLK_LOCAL_MEM_FENCE); // divergence: only some work-items of a work-group reach `barrier(CLK_LOCAL_MEM_FENCE)`, because they differ in `i < 20` at
    }
}
