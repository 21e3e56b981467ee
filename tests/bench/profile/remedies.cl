/* Each kernel NAME has one fault that `cltrace profile` reports, and NAME_mended has followed the advice.
   tests/programs/launches_by_comments.c launches them, and validate.py compares the gains and the counts. */
#define ID get_global_id(0)

typedef struct { float x, y, z, mass, vx, vy, vz, charge; } Body;
typedef struct { float key, value; } Pair;

// launch field 4194304 256 floats:33554432 floats:4194304
kernel void field(global const Body *bodies, global float *out) {
    out[ID] = 2 * bodies[ID].mass;
}
// launch field_mended 4194304 256 floats:4194304 floats:4194304
kernel void field_mended(global const float *masses, global float *out) {
    out[ID] = 2 * masses[ID];
}

// launch field_store 4194304 256 floats:33554432
kernel void field_store(global Body *bodies) {
    bodies[ID].charge *= 0.5f;
}
// launch field_store_mended 4194304 256 floats:4194304
kernel void field_store_mended(global float *charges) {
    charges[ID] *= 0.5f;
}

// launch pair 16777216 256 floats:33554432
kernel void pair(global Pair *pairs) {
    pairs[ID].value += 1;
}
// launch pair_mended 16777216 256 floats:16777216
kernel void pair_mended(global float *values) {
    values[ID] += 1;
}

// launch columns 4096x4096 32x8 floats:16777216 floats:16777216 4096
kernel void columns(global const float *in, global float *out, int n) {
    size_t at = ID * n + get_global_id(1);
    out[at] = 2 * in[at];
}
// launch columns_mended 4096x4096 32x8 floats:16777216 floats:16777216 4096
kernel void columns_mended(global const float *in, global float *out, int n) {
    size_t at = get_global_id(1) * n + ID;
    out[at] = 2 * in[at];
}

// launch transpose 4096x4096 16x16 floats:16777216 floats:16777216 4096
kernel void transpose(global const float *in, global float *out, int n) {
    out[ID * n + get_global_id(1)] = in[get_global_id(1) * n + ID];
}
// launch transpose_mended 4096x4096 16x16 floats:16777216 floats:16777216 4096
kernel void transpose_mended(global const float *in, global float *out, int n) {
    local float tile[16][17];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * n + ID];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
}

// launch rows 262144 256 floats:33554432 floats:262144 128
kernel void rows(global const float *matrix, global float *sums, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += matrix[ID * n + k];
    sums[ID] = sum;
}
// launch rows_mended 262144 256 floats:33554432 floats:262144 128
kernel void rows_mended(global const float *matrix, global float *sums, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += matrix[k * get_global_size(0) + ID];
    sums[ID] = sum;
}

// launch product 1024x1024 32x8 floats:1048576 floats:1048576 floats:1048576 1024
kernel void product(global const float *a, global const float *b, global float *c, int n) {
    int row = ID, column = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}
// launch product_mended 1024x1024 32x8 floats:1048576 floats:1048576 floats:1048576 1024
kernel void product_mended(global const float *a, global const float *b, global float *c, int n) {
    int row = get_global_id(1), column = ID;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

// launch tile 4096x1024 32x8 floats:16777216 floats:16777216 4096
kernel void tile(global const float *in, global float *out, int n) {
    local float tile[32][32];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    for (int k = 0; k < 32; k += 8)
        tile[y + k][x] = in[(top + y + k) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 32; k += 8)
        out[(left + y + k) * n + top + x] = tile[x][y + k];
}
// launch tile_mended 4096x1024 32x8 floats:16777216 floats:16777216 4096
kernel void tile_mended(global const float *in, global float *out, int n) {
    local float tile[32][33];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    for (int k = 0; k < 32; k += 8)
        tile[y + k][x] = in[(top + y + k) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 32; k += 8)
        out[(left + y + k) * n + top + x] = tile[x][y + k];
}

float window(local float *table, int stride, int n) {
    for (int k = get_local_id(0); k < 4096; k += 256)
        table[k] = k;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += table[get_local_id(0) * stride + k];
    return sum;
}
// launch banks8 1048576 256 floats:1048576 local:16384 8 256
kernel void banks8(global float *out, local float *table, int stride, int n) { out[ID] = window(table, stride, n); }
// launch banks8_mended 1048576 256 floats:1048576 local:16384 9 256
kernel void banks8_mended(global float *out, local float *table, int stride, int n) { out[ID] = window(table, stride, n); }
// launch banks2 1048576 256 floats:1048576 local:16384 2 256
kernel void banks2(global float *out, local float *table, int stride, int n) { out[ID] = window(table, stride, n); }
// launch banks2_mended 1048576 256 floats:1048576 local:16384 1 256
kernel void banks2_mended(global float *out, local float *table, int stride, int n) { out[ID] = window(table, stride, n); }

float iterate(float x, float step, int n) {
    for (int k = 0; k < n; k++)
        x = ((x * x + step) * 0.25f - 0.1f) * x + step;
    return x;
}
// launch branch 2097152 256 floats:2097152 256
kernel void branch(global float *out, int n) {
    if (ID % 4 == 0)
        out[ID] = iterate(out[ID], 0.2f, n);
}
// launch branch_mended 2097152 256 floats:2097152 256
kernel void branch_mended(global float *out, int n) {
    if (ID < get_global_size(0) / 4)
        out[ID] = iterate(out[ID], 0.2f, n);
}
// launch trips 2097152 256 floats:2097152 ints:2097152:512
kernel void trips(global float *out, global const int *counts) {
    out[ID] = iterate(out[ID], 0.2f, counts[ID]);
}
// launch trips_mended 2097152 256 floats:2097152 ramp:2097152:512
kernel void trips_mended(global float *out, global const int *counts) {
    out[ID] = iterate(out[ID], 0.2f, counts[ID]);
}
// launch narrow 1048576 8 floats:1048576 512
kernel void narrow(global float *out, int n) {
    out[ID] = iterate(out[ID], 0.2f, n);
}
// launch narrow_mended 1048576 128 floats:1048576 512
kernel void narrow_mended(global float *out, int n) {
    out[ID] = iterate(out[ID], 0.2f, n);
}

// launch histogram 4194304 256 ints:4194304:64 ints:64:1
kernel void histogram(global const int *values, global int *bins) {
    atomic_inc(&bins[values[ID]]);
}
// launch histogram_mended 4194304 256 ints:4194304:64 ints:64:1
kernel void histogram_mended(global const int *values, global int *bins) {
    local int own[64];
    int item = get_local_id(0);
    if (item < 64) own[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[values[ID]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < 64) atomic_add(&bins[item], own[item]);
}
// launch total 8388608 256 ramp:8388608:100 ints:1:1
kernel void total(global const int *values, global int *sum) {
    atomic_add(sum, values[ID]);
}
// launch total_mended 8388608 256 ramp:8388608:100 ints:1:1
kernel void total_mended(global const int *values, global int *sum) {
    local int own;
    if (get_local_id(0) == 0) own = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&own, values[ID]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) atomic_add(sum, own);
}

// launch doubles 1048576 256 floats:1048576 256
kernel void doubles(global float *out, int n) {
    float x = out[ID];
    for (int k = 0; k < n; k++)
        x = x * 0.9 + 0.1;
    out[ID] = x;
}
// launch doubles_mended 1048576 256 floats:1048576 256
kernel void doubles_mended(global float *out, int n) {
    float x = out[ID];
    for (int k = 0; k < n; k++)
        x = x * 0.9f + 0.1f;
    out[ID] = x;
}

// launch spill 524288 128 floats:524288 256
kernel void spill(global float *out, int n) {
    float bins[32] = {0}, sum = 0;
    uint x = ID;
    for (int k = 0; k < n; k++) {
        x = x * 1664525 + 1013904223;
        bins[x >> 27] += k;
    }
    for (int k = 0; k < 32; k++) sum += bins[k] * k;
    out[ID] = sum;
}
// launch spill_mended 524288 128 floats:524288 256
kernel void spill_mended(global float *out, int n) {
    local float bins[32][128];
    float sum = 0;
    uint x = ID, item = get_local_id(0);
    for (int k = 0; k < 32; k++) bins[k][item] = 0;
    for (int k = 0; k < n; k++) {
        x = x * 1664525 + 1013904223;
        bins[x >> 27][item] += k;
    }
    for (int k = 0; k < 32; k++) sum += bins[k][item] * k;
    out[ID] = sum;
}

// launch few 8192 1024 floats:8192 8192
kernel void few(global float *out, int n) {
    out[ID] = iterate(out[ID], 0.2f, n);
}
// launch few_mended 8192 64 floats:8192 8192
kernel void few_mended(global float *out, int n) {
    out[ID] = iterate(out[ID], 0.2f, n);
}

float chase(global const int *next, local float *room, int n) {
    int at = ID;
    for (int k = 0; k < n; k++)
        at = next[at];
    room[get_local_id(0)] = at;
    barrier(CLK_LOCAL_MEM_FENCE);
    return room[63 - get_local_id(0)];
}
// launch crowded 1048576 64 floats:1048576 ramp:1048576:1048576 local:40000 64
kernel void crowded(global float *out, global const int *next, local float *room, int n) { out[ID] = chase(next, room, n); }
// launch crowded_mended 1048576 64 floats:1048576 ramp:1048576:1048576 local:256 64
kernel void crowded_mended(global float *out, global const int *next, local float *room, int n) { out[ID] = chase(next, room, n); }

constant float weights[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
// launch lookup 1048576 256 floats:1048576 64
kernel void lookup(global float *out, int n) {
    float sum = 0;
    for (uint k = 0, x = ID; k < n; k++, x = x * 1664525 + 1013904223)
        sum += weights[x >> 28];
    out[ID] = sum;
}
// launch lookup_mended 1048576 256 floats:1048576 64
kernel void lookup_mended(global float *out, int n) {
    local float copy[16];
    if (get_local_id(0) < 16) copy[get_local_id(0)] = weights[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (uint k = 0, x = ID; k < n; k++, x = x * 1664525 + 1013904223)
        sum += copy[x >> 28];
    out[ID] = sum;
}

/* These have nothing to mend. */

// launch axpy 16777216 256 floats:16777216 floats:16777216
kernel void axpy(global const float *x, global float *y) {
    y[ID] += 2 * x[ID];
}
// launch waves 4194304 256 floats:4194304 32
kernel void waves(global float *out, int n) {
    float x = out[ID];
    for (int k = 0; k < n; k++)
        x = sin(x) + exp(-x);
    out[ID] = x;
}
// launch gather 2097152 256 floats:1048576 ints:2097152:1048576 floats:2097152
kernel void gather(global const float *table, global const int *indices, global float *out) {
    out[ID] = table[indices[ID]];
}
// launch reduce 8388608 256 floats:8388608 floats:32768 local:1024
kernel void reduce(global const float *in, global float *out, local float *part) {
    int item = get_local_id(0);
    part[item] = in[ID];
    for (int half_size = get_local_size(0) / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < half_size)
            part[item] += part[item + half_size];
    }
    if (item == 0)
        out[get_group_id(0)] = part[0];
}
// launch vectors 1048576 256 floats:4194304 floats:4194304 local:8192 2
kernel void vectors(global const float *in, global float4 *out, local float4 *part, int stride) {
    int item = get_local_id(0);
    part[item * stride] = vload4(ID, in);
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 sum = part[item / 2];
    sum += part[get_group_id(0) % 64];
    sum.xy += ((local float2 *)part)[item];
    out[ID] = sum;
}
