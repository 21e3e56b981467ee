/* Holds one set of bytes against another, as numbers, or against hashes. */
#include "support.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct type type_named(const char *name, int has_padding) {
    static const char *const names[] = {"char", "short", "int", "long", "half", "float", "double"};
    static const size_t sizes[] = {1, 2, 4, 8, 2, 4, 8};
    const char *base = name + (name[0] == 'u');
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (strncmp(base, names[i], strlen(names[i])) || (i > 3 && base != name)) continue;
        char *end;
        size_t lanes = strtoul(base + strlen(names[i]), &end, 10);
        if (*end || lanes > 16) break;
        lanes += !lanes;
        /* The fourth lane of a vector of three is padding. */
        size_t room = lanes == 3 && has_padding ? 4 : lanes;
        return (struct type){name, i > 3 ? FLOAT : base == name ? SIGNED : UNSIGNED, sizes[i], lanes, room};
    }
    return (struct type){"bytes of an unknown type", UNKNOWN, 1, 1, 1};
}

static cl_ulong bits(const char *bytes, size_t size) {
    cl_ulong word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static long double number(const char *bytes, struct type type) {
    union {
        cl_ulong word;
        float single;
        double twice;
    } it = {bits(bytes, type.size)};
    int spare = 64 - 8 * (int)type.size, exponent = it.word >> 10 & 31, fraction = it.word & 1023;
    if (type.kind == SIGNED) return (cl_long)(it.word << spare) >> spare;
    if (type.kind != FLOAT) return it.word;
    if (type.size > 2) return type.size == 4 ? it.single : it.twice;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    return it.word >> 15 ? -magnitude : magnitude;
}

/* Zeros of either sign are no distance apart, and nor are NaNs. */
static long double distance(long double a, long double b) {
    return a == b || (isnan(a) && isnan(b)) ? 0 : isfinite(a - b) ? fabsl(a - b) : INFINITY;
}

static int is_close(long double a, long double b, double tolerance) {
    long double apart = distance(a, b);
    return tolerance > 0 && (apart == 0 || (isfinite(apart) && apart <= tolerance * fmaxl(fabsl(a), fabsl(b))));
}

/* Whether up to eight bytes are within the tolerance as floating-point numbers of some size. */
static int may_be_rounded(const char *one, const char *other, size_t size, double tolerance) {
    for (struct type type = {"", FLOAT, 2, 1, 1}; type.size <= 8; type.size *= 2) {
        long double least = type.size == 2 ? 0x1p-14 : type.size == 4 ? FLT_MIN : DBL_MIN;
        int fits = size % type.size == 0;
        for (size_t at = 0; fits && at < size; at += type.size) {
            long double a = number(one + at, type), b = number(other + at, type);
            /* Small integers read as subnormal numbers, which kernels seldom compute. */
            int are_subnormal = a != 0 && b != 0 && fabsl(a) < least && fabsl(b) < least;
            fits = !memcmp(one + at, other + at, type.size) || (!are_subnormal && is_close(a, b, tolerance));
        }
        if (fits) return 1;
    }
    return 0;
}

struct difference compare(const char *one, const char *other, size_t size, struct type type, double tolerance) {
    struct difference found = {SAME, 0, 0};
    if (!memcmp(one, other, size)) return found;
    for (size_t i = 0, at = 0; i < size / type.size; i++, at += type.size) {
        if (i % type.room >= type.lanes || !memcmp(one + at, other + at, type.size)) continue;
        long double a = number(one + at, type), b = number(other + at, type);
        size_t word = at / 8 * 8, length = size - word < 8 ? size - word : 8;
        enum degree degree = BEYOND;
        if (type.kind == FLOAT && is_close(a, b, tolerance)) degree = CLOSE;
        if (type.kind == UNKNOWN && may_be_rounded(one + word, other + word, length, tolerance)) degree = UNMEASURED;
        if (degree > found.degree) found.degree = degree, found.first = i;
        if (type.kind == FLOAT) found.largest = fmaxl(found.largest, distance(a, b));
    }
    return found;
}

void print_difference(const char *one, const char *other, size_t index, struct type type) {
    printf(", element %zu", index / type.room);
    if (type.lanes > 1) printf(", lane %zu", index % type.room);
    printf(" (%s): ", type.name);
    for (int side = 0; side < 2; side++) {
        const char *bytes = (side ? other : one) + index * type.size;
        long double value = number(bytes, type);
        printf("%s %.*Lg", side ? ", got" : "expected", type.size == 8 ? 20 : 10, value);
        if (isnan(value)) printf("(%#llx)", (unsigned long long)bits(bytes, type.size));
    }
}

/* The recording's hashes are the first 16 bytes of the BLAKE3 of each piece. */
enum { HASH = 16, CHUNK = 1024, BLOCK = 64 };
enum { CHUNK_START = 1, CHUNK_END = 2, PARENT = 4, ROOT = 8 };
static const cl_uint IV[8] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                              0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};

static void compress(cl_uint *chain, const void *block, cl_uint length, cl_uint chunk, cl_uint flags) {
    static const int next[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8}, turns[4] = {16, 12, 8, 7};
    cl_uint state[16] = {[12] = chunk, [14] = length, [15] = flags}, words[16] = {0}, old[16];
    memcpy(state, chain, 32), memcpy(state + 8, IV, 16), memcpy(words, block, length);
    for (int round = 0; round < 7; round++) {
        /* The four columns are mixed, and then the four diagonals. */
        for (int i = 0; i < 8; i++) {
            int slant = i / 4;
            cl_uint *a = state + i % 4, *b = state + 4 + (i + slant) % 4;
            cl_uint *c = state + 8 + (i + 2 * slant) % 4, *d = state + 12 + (i + 3 * slant) % 4;
            for (int half = 0; half < 2; half++) {
                *a += *b + words[2 * i + half], *d ^= *a;
                *d = *d >> turns[2 * half] | *d << (32 - turns[2 * half]);
                *c += *d, *b ^= *c;
                *b = *b >> turns[2 * half + 1] | *b << (32 - turns[2 * half + 1]);
            }
        }
        memcpy(old, words, sizeof old);
        for (int i = 0; i < 16; i++) words[i] = old[next[i]];
    }
    for (int i = 0; i < 8; i++) chain[i] = state[i] ^ state[i + 8];
}

static void hash_tree(cl_uint *chain, const char *bytes, size_t size, cl_uint chunk, cl_uint root) {
    memcpy(chain, IV, sizeof IV);
    if (size > CHUNK) {
        cl_uint halves[16];
        size_t left = CHUNK;
        while (2 * left < size) left *= 2;
        hash_tree(halves, bytes, left, chunk, 0);
        hash_tree(halves + 8, bytes + left, size - left, chunk + (cl_uint)(left / CHUNK), 0);
        compress(chain, halves, BLOCK, 0, PARENT | root);
        return;
    }
    for (size_t at = 0; at < size; at += BLOCK) {
        int is_last = size - at <= BLOCK;
        cl_uint flags = (at ? 0 : CHUNK_START) | (is_last ? CHUNK_END | root : 0);
        compress(chain, bytes + at, is_last ? (cl_uint)(size - at) : BLOCK, chunk, flags);
    }
}

size_t size_of_hashes(size_t size) {
    return (size + PIECE - 1) / PIECE * HASH;
}

int has_hashes(const char *bytes, size_t size, const char *hashes) {
    for (size_t at = 0; at < size; at += PIECE, hashes += HASH) {
        cl_uint hash[8];
        hash_tree(hash, bytes + at, size - at < PIECE ? size - at : PIECE, 0, ROOT);
        if (memcmp(hash, hashes, HASH)) return 0;
    }
    return 1;
}
