// No line has a fault, and every result must stay the same to the bit.
#include "parameters.h"

typedef struct { global float *data; int step; } View;
typedef struct __attribute__((packed)) { char tag; int value; } Tight;
typedef struct { float3 place; int id; } Body;

int next(int *counter) { return ++*counter; }
float scaled(const View *view, int at) { return view->data[at * view->step]; }
global float *row(global float *all, int at) { return all + at; }
__attribute__((noinline)) int mirrored(local const int *all, int at) { return all[15 - at]; }

kernel void expressions(PARAMETERS) {
    int me = ID, counter = me, order[3] = {0};
    float x = f[me], y = x / 3 + 0.1f;
    View view = {f, 1};
    Body body, copy;
    float4 partly;
    global int *before = a - 1, *end = a + n;
    f[me] += x * y;
    f[me] -= next(&counter) * y;
    f[me] = x * y - f[me] * x + scaled(&view, me) + *row(f, me);
    order[counter % 3] = next(&counter) * 0 + 1;
    body.id = me, copy = body;
    partly.x = x, partly.zw = (float2)(y);
    f[me] += partly.x * partly.w + (-partly).z;
    uchar bytes[4] = {200, 100};
    bytes[me & 1] += 100, bytes[2]--;
    a[me] = before[me + 1] + end[me - n] + rotate(bytes[me & 1], (uchar)3) + bytes[2] + copy.id + order[0] + order[1] + order[2];
    a[me] += ((global const Tight *)fixed)[me % 32].value + n / (me + 1) + c[me % 8];
    ((global uchar *)fresh)[me] = me;
}

typedef struct { int x; } __attribute__((aligned)) Spaced;

kernel void corners(PARAMETERS) {
    int π = 3, copy = π, step = 0, sums[3] = {0};
    uchar bytes[15];
    int *aligned = (int *)(((size_t)bytes + 3) & ~(size_t)3);
    int4 vectors[2] = {0};
    aligned[n / 64] = 7;
    vectors[n / 64][step++] += 100;
    sums[next(&step)] += step;
    a[ID] = aligned[1] + copy + vectors[1].x + step + sums[2] + ((global Spaced *)fixed)[1].x + sizeof(Spaced);
#if ~0u > 0 && 0u - 1 > 4 && -1 < 0
    a[ID] += 1000;
#endif
}

kernel void work_groups(PARAMETERS) {
    local int flag, copied[16];
    int me = LOCAL_ID;
    if (ID >= n) return;
    event_t event = async_work_group_copy(copied, fixed + ID - me, 16, 0);
    wait_group_events(1, &event);
    l[me] = mirrored(copied, me), flag = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 8; reach; reach /= 2) {
        if (me < reach) l[me] += l[me + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    a[ID] = l[0] + flag;
    barrier(CLK_GLOBAL_MEM_FENCE);
    f[ID] = a[ID ^ 1];
}

kernel void branches(PARAMETERS) {
    int me = LOCAL_ID, sum = 0;
    for (int round = 0; round < 3; round++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me > round) continue;
        sum += round;
    }
    for (int i = me; i < n; i += 16) {
        l[me] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += l[15 - me];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    a[ID] = sum;
}

kernel void atomics(PARAMETERS) {
    volatile global uint *total = (volatile global uint *)f;
    uint seen = *total, was;
    do was = seen, seen = atomic_cmpxchg(total, was, as_uint(as_float(was) + 1));
    while (seen != was);
    atomic_inc(a);
    a[1] = 5;
}
