/* Kernels whose machine code and counters are easy to foresee. tests/mock/nvidia has NVIDIA's output for
 * this file, so a line must keep its number. */
#include "twice.h"

typedef struct { char tag; float scale; long bias; } Settings;

constant float table[4] = {1, 2, 3, 4};

kernel void strided(global const float *in, global float *out, int stride) {
    size_t i = get_global_id(0);
    float x = in[i * stride]; /* load */
    out[i] = twice(x);        /* store */
}

kernel void tiles(global float *out, local float *spread, constant float *weights, Settings settings,
                  local float4 *wide, global float *none) {
    local float fixed[65];
    size_t own = get_local_id(0), other = 63 - own;
    spread[2 * own] = weights[own % 8] * settings.scale + table[own % 4]; /* conflict */
    wide[own] = settings.bias + (none == 0);
    fixed[own] = own;
    barrier(CLK_LOCAL_MEM_FENCE); /* barrier */
    size_t row = get_global_id(1) + get_num_groups(1) * get_work_dim();
    out[get_global_id(0) + 128 * get_global_id(1)] = spread[2 * other] + wide[other].y + fixed[other] + row;
}

kernel void indexed(global const float *in, global float *out, int count) {
    float own[200];
    for (int at = 0; at < count; at++) own[at] = in[at]; /* private */
    out[get_global_id(0)] = own[get_global_id(0) % count];
}

kernel void settles(global const float *in, global float *out, int limit) {
    float x = in[get_global_id(0)];
    while (x > 1 && x < limit) x = twice(x); /* loop */
    out[get_global_id(0)] = x;
}

#ifdef __IMAGE_SUPPORT__
kernel void pixels(read_only image2d_t in, global float *out) {
    out[get_global_id(0)] = read_imagef(in, (int2)(0, 0)).x;
}
#endif
