// Every construct that the front end reads. It is compiled, and never run.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

enum Colour { RED, GREEN = 5, BLUE, };
typedef enum { BELOW = -2, ABOVE } Side;
typedef float real4 __attribute__((ext_vector_type(4)));
typedef int __attribute__((aligned(16))) wide_int;
typedef struct { char tag; float3 place; double mass; short tail[3]; } Body;
struct __attribute__((packed)) Tight { char c; int i; float2 v[2]; };
struct Loose { char c; int i __attribute__((aligned(32))); wide_int w; long l __attribute__((packed)); };
typedef struct { char c; } __attribute__((aligned(8))) Padded;
typedef struct { char c; } __attribute__((aligned)) Spaced;
typedef union { uint words[BLUE]; uchar bytes[sizeof(Body) / 3 + (int)2.5f]; } Either;
struct Nested { int before; struct { short a, b; }; union { float f; char g; }; struct Tight t; enum Colour colour; };
#pragma pack(push, 2)
struct ByPragma { char c; long l; };
#pragma pack(pop)
struct AfterPragma { char c; long l; };
typedef struct View { global float *data; local int *scratch; int length; } View;

constant int COUNT = 3;
constant float WEIGHTS[][2] = {1, 2, {3}, [4] = {5, 6}};
constant char TEXT[] = "a\tb" "\x41\101é";
constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

float later(float);
__attribute__((overloadable)) int twice(int x) { return 2 * x; }
__attribute__((overloadable)) float2 twice(float2 x) { return 2 * x; }
static inline global float *offset(global float *restrict p, int n) { return n ? p + n : 0; }
float sum(const float rows[][2], float (*other)[2], View view) { return rows[0][1] + (*other)[0] + view.data[0]; }
float later(float x) { return x; }
void set(global float **where, View *view) { *where = view->data; }

kernel void operators(global float *out, constant int *in, char c, uchar uc, short s, uint u, long l, ulong ul, double d) {
    int i = in[0], array[COUNT + 1] = {0}, *p = array, **pp = &p;
    bool b = i; half h = 1.0h; size_t n = sizeof array / sizeof *array; unsigned short int us = 'a'; Side side = ABOVE;
    enum Colour colour = RED;
    out[0] = c + uc + -c + ~uc + !s + +us + (b + b) + (u + i) + (l + u) + (ul + l) + (d + 1.f) + (h + 1) + h * 2.f + (colour + 1) + (side - 1);
    out[1] = (c << l) + (ul >> c) + (i < u) + (d && p) + (c ? c : s) + (c ? u : l) + (i, d) + (p - array) + n % 3 + - -i;
    out[2] = 2147483647 + 2147483648 + 0x80000000 + 0xffffffffff + 1u + 1l + 1UL + 1ULL + 017 + 1e3 + .5f + 0x1p3f + BELOW;
    out[3] = FLT_MAX + DBL_EPSILON + M_PI + M_PI_F + INT_MIN + UINT_MAX + LONG_MAX + CHAR_BIT + INFINITY + NAN + FLT_DIG + true;
    i += c; c <<= 2; d /= i; p += 1; ++p; p--; **pp = (*p)++ + 1[array] + *(p + 1) + (i ? p : array)[0] + vec_step(float3);
    out[4] = *offset(out, 1) + (i ? out : NULL)[0] + *(global const uchar *)out + WEIGHTS[i][1] + TEXT[i] + later(1) + twice(i);
    out[5] = ({ int inner = i * 2; inner + 1; }) + ((int[]){1, 2})[i] + ((Body){.mass = 2}).mass + sizeof(TEXT) + __alignof__(Body);
    __typeof__(u + l) derived = 0;
    for (int a = 0, z = 4; a < z; a++, z--) { if (a == 1) continue; else if (a == 2) break; else derived++; }
    #pragma unroll 2
    while (i--) do u++; while (u < 3);
    switch (i) { case RED: case GREEN + 1: u = 1; default: goto done; }
    if (u) done: out[6] = derived;
}

kernel __attribute__((reqd_work_group_size(BLUE + 2, 1, 1))) __attribute__((vec_type_hint(real4)))
void vectors(global real4 *out, global const half *halves, float3 v, int4 m, uchar16 bytes, double2 dd) {
    float4 f = (float4)(v, 1), g = {1, 2, 3, 4}, splat = (float4)(1);
    float x = f.x + f.s3 + v.hi.x + (f + g).w + (float2)(1, 2).y + f[m.x];
    f.xy = g.zw; f.odd += 1; f.wzyx.lo.x = x; out[0].s02 = twice(f.even); m.y++;
    m = (f < g) + !m + (m && m) + (m << 1) + convert_int4_sat_rte(f) + as_int4(f) + isnan(f) + (int)(dd > 0 ? 1 : 0L).x;
    bytes = bytes + bytes; bytes = -bytes; bytes.lo = shuffle(bytes, bytes.hi); m = (int)abs(m).x + clamp(m, 0, 1) + ilogb(f);
    out[1] = (m ? f : g) + (m.x ? f : 1) + select(f, g, m) + mix(f, g, .5f) + step(0.f, f) + fmax(f, 0) + native_sin(f) + splat;
    x = dot(f, g) + length(v) + pow(x, 2) + fmin(0, x) + sqrt(dd.x) + mad(x, x, 1) + ldexp(x, 2) + fract(x, &x) + isinf(x) + any(m);
    x = mul24(m.x, 2) + mad24(1u, 2u, 3u) + min(m.x, 2) + rotate(bytes.s0, bytes.s1) + upsample(bytes.s0, bytes.s1) + popcount(1L) + nan(1u);
    vstore3(vload3(1, (global float *)out) + vload_half3(0, halves) + vloada_half4(0, halves).xyz + vload_half(1, halves), 0, (global float *)out);
    vstore_half2_rtz(f.xy, 0, (global half *)out);
}

kernel void records(global Body *bodies, global struct Nested *nested, global struct Loose *loose, Either either,
                    global struct ByPragma *by, local int *scratch, global float *out) {
    struct Inside { Padded padded[2]; } inside = {0};
    Body body = bodies[0], pair[2] = {body, {.place = (float3)(1), 2}};
    struct Nested copy = {1, {2, 3}, .g = 4};
    View view = {out, scratch, 3}, other = view;
    float rows[2][2] = {{1, 2}, {3, 4}};
    global float *list[2] = {out, out + 1}, *chosen;
    set(&chosen, &other);
    bodies[1] = pair[1]; bodies->place.y = (*bodies).tail[1] + inside.padded[1].c + either.bytes[2];
    nested->t.i += nested[1].b + copy.a + nested->t.v[1].x + loose->l + loose[2].w + by->l + nested->colour;
    *chosen = sum(rows, &rows[1], view) + list[view.length][0] + other.scratch[1];
}

kernel void resources(read_only image2d_t in, write_only image2d_t out, image3d_t volume, image2d_array_t layers, sampler_t given,
                      volatile global uint *counter, global float *data) {
    local float tile[8][9];
    local int total;
    constant int table[] = {1, 2};
    const sampler_t own = CLK_ADDRESS_NONE;
    int2 at = (int2)(get_global_id(0), get_local_id(1)) + get_image_dim(in) + get_image_width(volume) + (int)get_work_dim();
    float4 pixel = read_imagef(in, at) + read_imagef(in, NEAREST, at) + read_imagef(volume, given, (float4)0) + read_imagef(layers, (int4)0);
    write_imagef(out, at, pixel + convert_float4(read_imageui(in, own, at)) + table[at.x]);
    event_t events[2];
    events[0] = async_work_group_copy(&tile[0][0], data, 8, 0);
    events[1] = async_work_group_strided_copy(data, tile[1], 4, 2, 0);
    wait_group_events(2, events);
    if (at.x < 3) { barrier(CLK_LOCAL_MEM_FENCE); return; }
    data[atomic_inc(counter)] = atomic_add(&total, 1) + atomic_xchg(data, 1.f) + atomic_cmpxchg(counter, 0, 1) + printf("%d\n", at.x);
    __asm__ volatile("" : "+r"(at.x) : [named] "r"(data[1]) : "memory");
#if __OPENCL_C_VERSION__ >= 200
    float *generic_pointer = at.y ? data : (float *)tile[0];
    int expected = 0;
    *generic_pointer = *to_global(generic_pointer) + work_group_reduce_add(at.x) + atomic_fetch_add((global atomic_int *)data, 1)
        + atomic_compare_exchange_strong_explicit((global atomic_int *)data, &expected, 1, memory_order_relaxed, memory_order_relaxed);
#endif
}
