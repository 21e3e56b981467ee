#include "parameters.h"
#define AT(p, i) (p)[i]

typedef struct { global int *data; int length; } View;
typedef struct { int head[2]; float tail[3]; } Pair;
constant int TABLE[4] = {1, 2, 3, 4};

void append(int *to, int at) { to[at] = 1; } // out-of-bounds: `to[at]` writes small[3], of 3, in private memory
int from_view(View view, int at) { return view.data[at]; } // out-of-bounds: `view.data[at]` reads a[70], of 64, in global memory
global int *choose(global int *one, global int *other, int which) { return which ? one : other; }
int fourth(const int *words) { return words[3]; } // out-of-bounds: `words[3]` reads small[3], of 3, in private memory
void advance(global int **cursor) { *cursor += 60; }

kernel void spaces(PARAMETERS) {
    local float tile[4][5];
    int small[3] = {0}, large[4] = {0};
    a[ID] = f[ID + 1]; // out-of-bounds: `f[(int)get_global_id(0) + 1]` reads f[64], of 64, in global memory
    if (ID) return;
    a[-1] = 5; // out-of-bounds: `a[-1]` writes a[-1], of 64, in global memory
    a[1] = c[n / 8]; // out-of-bounds: `c[n / 8]` reads c[8], of 8, in constant memory
    a[2] = TABLE[n]; // out-of-bounds: `TABLE[n]` reads TABLE[64], of 4, in constant memory
    l[n / 4]++; // out-of-bounds: `l[n / 4]` updates l[16], of 16, in local memory
    tile[n / 16][0] = 1; // out-of-bounds: `tile[n / 16][0]` writes tile[4], of 4, in local memory
    tile[1][n - 59] = 1; // out-of-bounds: `tile[1][n - 59]` writes tile[1][5], of 5
    append(large, 3);
    append(small, n - 61);
    a[3] = fourth(large) + fourth(small);
    AT(a, n) += 1; // out-of-bounds: `a[n]` updates a[64], of 64, in global memory
    fixed[2] = 0; // read-only: `fixed[2]` writes fixed[2], but that memory was created with CL_MEM_READ_ONLY
}

kernel void pointers(PARAMETERS) {
    if (ID) return;
    global int *p = n ? a + 60 : fixed, *rows[2] = {fixed, a}, *cursor = a, *nothing = 0;
    View view = {a, n}, copy = view;
    Pair pair = {{1, 2}};
    p += 3, p++;
    a[0] = *p; // out-of-bounds: `*p` reads a[64], of 64, in global memory
    a[1] = from_view(copy, 70);
    a[2] = choose(fixed, a, n)[n]; // out-of-bounds: `choose(fixed, a, n)[n]` reads fixed[64], of 64, in global memory
    a[3] = rows[n > 0][-2]; // out-of-bounds: `rows[n > 0][-2]` reads a[-2], of 64, in global memory
    a[4] = ((global uchar *)a)[4 * n]; // out-of-bounds: `((global uchar *)a)[4 * n]` reads a[64], of 64, in global memory
    a[5] = *(global int *)((size_t)a + 260); // out-of-bounds: `*(global int *)((ulong)a + 260)` reads a[65], of 64, in global memory
    a[6] = pair.head[n / 32]; // out-of-bounds: `pair.head[n / 32]` reads pair.head[2], of 2
    a[6] = ((global int4 *)a)[0][n / 8]; // out-of-bounds: `((global int4 *)a)[0][n / 8]` reads ((global int4 *)a)[0][8], of 4
    size_t distance = (size_t)fixed - (size_t)a;
    a[6] = *(global int *)((size_t)a + distance); // out-of-bounds?: `*(global int *)((ulong)a + distance)` reads a[
    a[7] = nothing[n]; // out-of-bounds: `nothing[n]` reads address 0x100, through a pointer that is null or was never set
    advance(&cursor);
    a[8] = cursor[-61 - n * 4096]; // out-of-bounds: `cursor[-61 - n * 4096]` reads a[-262145], of 64, in global memory
    a[9] = a[fixed - a]; // out-of-bounds: `a[fixed - a]` reads a[
    a[10] = (*(global int4 *)(a + 1)).y; // misaligned: `(*(global int4 *)(a + 1)).y` reads 4 bytes at byte 8 of a, and needs an alignment of 16
    for (p = a; *p != 99;) p++; // out-of-bounds: `*p` reads a[64], of 64, in global memory
}

kernel void builtins(PARAMETERS, read_only image2d_t in, write_only image2d_t out) {
    event_t copied = async_work_group_copy(l, a, 17, 0); // out-of-bounds: `async_work_group_copy(l, a, 17, 0)` writes l[16], of 16, in local memory
    copied = async_work_group_strided_copy(l, a, 9, 8, copied); // out-of-bounds: `async_work_group_strided_copy(l, a, 9, 8, copied)` reads a[64], of 64, in global memory
    wait_group_events(1, &copied);
    if (ID) return;
    f[0] = vload3(21, f).x; // out-of-bounds: `vload3(21, f)` reads f[64], of 64, in global memory
    vstore4((int4)(1), 0, a + 61); // out-of-bounds: `vstore4((int4)(1), 0, a + 61)` writes a[64], of 64, in global memory
    f[1] = vload_half(128, (global half *)f); // out-of-bounds: `vload_half(128, (global half *)f)` reads f[64], of 64, in global memory
    atomic_add(&a[n], 1); // out-of-bounds: `atomic_add(&a[n], 1)` updates a[64], of 64, in global memory
    f[2] = sincos(1.0f, f + n); // out-of-bounds: `sincos(1.0f, f + n)` writes f[64], of 64, in global memory
    float4 pixel = read_imagef(in, (int2)(8, 1)); // out-of-bounds: `read_imagef(in, (int2)(8, 1))` reads the pixel at (8, 1) of in, of 8 x 4
    write_imagef(out, (int2)(0, -1), pixel); // out-of-bounds: `write_imagef(out, (int2)(0, -1), pixel)` writes the pixel at (0, -1) of out, of 8 x 4
}
