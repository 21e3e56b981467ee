#include "parameters.h"

void fill_two(int *three) { three[0] = three[1] = 1; }

kernel void unwritten(PARAMETERS) {
    int sometimes, three[3];
    if (ID != 5) fresh[ID] = sometimes = 1;
    if (LOCAL_ID < 15) l[LOCAL_ID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    fill_two(three);
    a[ID] = fresh[ID]; // uninitialised: `fresh[(int)get_global_id(0)]` reads fresh[5], which nothing has written
    a[ID] += l[15 - LOCAL_ID]; // uninitialised: `l[15 - (int)get_local_id(0)]` reads l[15], which nothing has written
    a[ID] += sometimes; // uninitialised: `sometimes` is read before anything has written it
    a[ID] += three[ID % 3]; // uninitialised: `three[(int)get_global_id(0) % 3]` reads three[2], which nothing has written
}

kernel void races(PARAMETERS) {
    local int total;
    int me = LOCAL_ID;
    l[me] = total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    total += me; // data-race: `total` updates total, and work-item (
    l[me] = me < 15 ? l[me + 1] + 1 : 0; // data-race: `l[me
    if (me == 0) a[0] = ID; // data-race: `a[0]` writes a[0], and work-item (
}

kernel void wrong_fence(PARAMETERS) {
    a[ID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    f[ID] = a[ID ^ 1]; // data-race: `a[(int)get_global_id(0) ^ 1]` reads a[
}

kernel void locked(PARAMETERS) {
    if (LOCAL_ID) return;
    while (atomic_cmpxchg(a, 0, 1)) {}
    ((volatile global int *)a)[1] += 1; // data-race?: `((global volatile int *)a)[1]` updates a[1], and work-item (
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(a, 0);
}
