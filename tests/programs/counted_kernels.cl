/* Kernels whose counts tests/e2e/profiling.rs has worked out by hand. launches_by_comments.c launches them. */
typedef struct {
    float x, y, z, mass, vx, vy, vz, charge;
} Body;

float squared(float x) {
    return x * x; /* in a function */
}

// launch accesses 1024 64 floats:1024 floats:8192 floats:8192 floats:4096 floats:1024 1000
kernel void accesses(global const float *x, global const Body *bodies, global const float *wide,
                     global const float4 *vectors, global float *y, int n) {
    int i = get_global_id(0);
    float sum = x[i] * x[i];                  /* one load */
    sum += bodies[i].mass;                    /* a field */
    sum += wide[i + 1];                       /* not aligned */
    sum += wide[get_group_id(0)];             /* a broadcast */
    sum += vectors[i].x + vectors[i].w;       /* two components */
    sum += vload2(i, wide).y;                 /* two loads */
    if (i >= n) return;                       /* the guard */
    y[i] += squared(sum);                     /* an update */
}

// launch transposes 64x64 32x8 floats:4096 floats:4096 64
kernel void transposes(global const float *in, global float *out, int n) {
    local float tile[32][32], padded[32][33];
    int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * n + get_global_id(0);
    for (int row = y; row < 32; row += 8) {
        tile[row][x] = in[at];                /* along a row */
        padded[row][x] = row;
    }
    barrier(CLK_LOCAL_MEM_FENCE);             /* the barrier */
    float sum = tile[x][y];                   /* down a column */
    sum += padded[x][y];                      /* down a padded column */
    out[at] = sum;
}

// launch diverges 512 128 floats:512 ints:64:1
kernel void diverges(global float *out, global int *counts) {
    int i = get_global_id(0), lane = i % 32;
    float x = i;
    if (i % 4 == 0) {                         /* the branch */
        for (int k = 0; k < 100; k++)
            x = x * 0.5f + 1.0f;              /* a quarter */
    } else if (i % 4 == 1)
        x = squared(x);
    else
        x += 2.0f;                            /* a half */
    for (int k = 0; k < lane; k++) {
        if (k % 2) continue;
        x += 1.0f;                            /* a triangle */
    }
    switch (i / 32 % 2) {
    case 0:
        x *= 3.0f;                            /* whole warps */
        break;
    default:
        x = squared(x);
    }
    atomic_add(counts + i % 2, i);            /* two addresses */
    out[i] = x * 0.1;                         /* a double */
}

// launch is_large 8388608 64 floats:65536
kernel void is_large(global float *out) {
    size_t i = get_global_id(0);
    float x = 0;
    for (int k = 0; k < 16; k++)
        x = x * 0.5f + 1.0f;                  /* sampled */
    if (i < 64) out[i] = x;
}

// launch streams 1048576 auto floats:1048576 floats:1048576
kernel void streams(global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += 2.0f * x[i];
}

// launch copies 256 64 floats:1024 floats:256 image:16x16
kernel void copies(global const float *in, global float *out, read_only image2d_t picture) {
    local float part[256];
    int i = get_global_id(0), again = 0;
    event_t copied = async_work_group_copy(part, in + 256 * get_group_id(0), 256, 0); /* a copy */
    wait_group_events(1, &copied);
    float sum = read_imagef(picture, (int2)(i % 16, i / 16)).x;                       /* a pixel */
repeat:
    sum += part[get_local_id(0) + again];                                             /* by goto */
    if (++again < 3) goto repeat;
    out[i] = sum;
}
