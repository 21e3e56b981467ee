/* Compares a step's outputs with the recorded ones. */
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A step that differs is run again at least so often, and then up to so often for so many seconds. */
enum { FEWEST_REPEATS = 3, MOST_REPEATS = 200, SECONDS = 2 };

struct output {
    enum { BUFFER, IMAGE, ALLOCATION, READ } kind;
    void *memory;
    size_t sides[3], size;
    const char *name, *type;
    /* As recorded, before the step, after its first run, and after its latest. */
    char *expected, *before, *first, *latest;
};

static struct output *outputs;
static size_t output_count, unsteady_count;
static const char *step, **unsteady;
static unsigned long long step_number, compared;
static int runs;
static time_t began;

static void *enough(void *memory) {
    check(memory ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc", __FILE__, __LINE__);
    return memory;
}

/* `bytes` have the recorded addresses in them, before and after. */
static void transfer(const struct output *it, char *bytes, int writes) {
    if (writes) move_pointers(bytes, it->size, 0);
    if (it->kind == BUFFER && writes)
        CHECK(clEnqueueWriteBuffer(queue, it->memory, CL_TRUE, 0, it->size, bytes, 0, NULL, NULL));
    else if (it->kind == BUFFER)
        CHECK(clEnqueueReadBuffer(queue, it->memory, CL_TRUE, 0, it->size, bytes, 0, NULL, NULL));
    else if (it->kind == IMAGE && writes)
        CHECK(clEnqueueWriteImage(queue, it->memory, CL_TRUE, SIZES(0, 0, 0), it->sides, 0, 0, bytes, 0, NULL, NULL));
    else if (it->kind == IMAGE)
        CHECK(clEnqueueReadImage(queue, it->memory, CL_TRUE, SIZES(0, 0, 0), it->sides, 0, 0, bytes, 0, NULL, NULL));
    else if (it->kind == ALLOCATION)
        CHECK(clEnqueueMemcpyINTEL(queue, CL_TRUE, writes ? it->memory : bytes, writes ? bytes : it->memory, it->size, 0, NULL, NULL));
    else if (!writes)
        memcpy(bytes, room(it->size), it->size);
    move_pointers(bytes, it->size, 1);
}

static void expect(struct output it, cl_ulong offset) {
    it.expected = load("data/outputs.bin", offset, it.size, NULL);
    it.before = enough(malloc(3 * (it.size + 8)));
    it.first = it.before + (it.size + 8) / 8 * 8;
    it.latest = it.first + (it.size + 8) / 8 * 8;
    if (it.kind != READ) transfer(&it, it.before, 0);
    outputs = enough(realloc(outputs, ++output_count * sizeof it));
    outputs[output_count - 1] = it;
}

void expect_buffer(cl_mem buffer, const char *name, const char *type, cl_ulong offset, size_t size) {
    expect((struct output){.kind = BUFFER, .memory = buffer, .size = size, .name = name, .type = type}, offset);
}

void expect_image(cl_mem image, const size_t *sides, const char *name, const char *type, cl_ulong offset,
                  size_t size) {
    struct output it = {.kind = IMAGE, .memory = image, .size = size, .name = name, .type = type};
    memcpy(it.sides, sides, sizeof it.sides);
    expect(it, offset);
}

void expect_allocation(void *allocation, const char *name, const char *type, cl_ulong offset, size_t size) {
    expect((struct output){.kind = ALLOCATION, .memory = allocation, .size = size, .name = name, .type = type}, offset);
}

void expect_read(const char *name, const char *type, cl_ulong offset, size_t size) {
    expect((struct output){.kind = READ, .size = size, .name = name, .type = type}, offset);
}

/* A number of a type whose name begins with this letter. */
static long double number(const char *bytes, size_t size, char type) {
    union {
        cl_ulong word;
        float single;
        double twice;
    } it = {0};
    memcpy(&it, bytes, size);
    int spare = 64 - 8 * (int)size, exponent = it.word >> 10 & 31, fraction = it.word & 1023;
    if (type == 'f') return it.single;
    if (type == 'd') return it.twice;
    if (type == 'u') return it.word;
    if (type != 'h') return (cl_long)(it.word << spare) >> spare;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    return it.word >> 15 ? -magnitude : magnitude;
}

/* Whether two sets of an output's bytes are further apart than the tolerance. */
static int differ(const struct output *it, const char *one, const char *other, double tolerance, int tells) {
    if (!memcmp(one, other, it->size)) return 0;
    const char *base = it->type + (it->type[0] == 'u');
    size_t size = *base == 'c' ? 1 : strchr("sh", *base) ? 2 : strchr("if", *base) ? 4 : 8;
    size_t lanes = strtoul(base + strcspn(base, "123456789"), NULL, 10);
    /* The fourth lane of a vector of three is padding. */
    size_t room = lanes == 3 && it->kind != IMAGE ? 4 : lanes + !lanes;
    for (size_t i = 0; i < it->size / size; i++) {
        long double a = number(one + i * size, size, it->type[0]), b = number(other + i * size, size, it->type[0]);
        long double allowed = strchr("hfd", *base) ? tolerance * fmaxl(fabsl(a), fabsl(b)) : 0;
        if (a == b || (isnan(a) && isnan(b)) || (lanes && i % room >= lanes)) continue;
        if (isfinite(a - b) && fabsl(a - b) <= allowed) continue;
        if (tells) {
            int digits = size == 8 ? 20 : 10;
            printf("DIFFERS: %s:%llu: %s, element %zu", step, step_number, it->name, i / room);
            if (lanes) printf(", lane %zu", i % room);
            printf(" (%s): expected %.*Lg, got %.*Lg\n", it->type, digits, a, digits, b);
        }
        return 1;
    }
    return 0;
}

void begin_comparing(const char *name, cl_ulong number) {
    step = name, step_number = number, runs = 0, began = time(NULL);
}

/* Goes on from the recorded outputs. */
static int end_step(void) {
    for (struct output *it = outputs; it < outputs + output_count; it++) {
        if (memcmp(it->expected, it->latest, it->size)) transfer(it, it->expected, 1);
        free(it->expected), free(it->before);
    }
    compared += output_count;
    return (int)(output_count = 0);
}

int must_run(void) {
    if (runs++ == 0) return 1;
    CHECK(clFinish(queue));
    double tolerance = getenv("TOLERANCE") ? atof(getenv("TOLERANCE")) : 0;
    int is_wrong = 0, is_unsteady = 0;
    for (struct output *it = outputs; it < outputs + output_count; it++) {
        transfer(it, it->latest, 0);
        if (runs == 2) memcpy(it->first, it->latest, it->size), began = time(NULL);
        is_wrong |= differ(it, it->expected, it->first, tolerance, 0);
        is_unsteady |= differ(it, it->first, it->latest, 0, 0);
    }
    if (!is_wrong) return end_step();
    for (size_t i = 0; i < unsteady_count; i++)
        if (!strcmp(unsteady[i], step)) return end_step();
    if (is_unsteady) {
        printf("nondeterministic: %s:%llu differs from itself, so its differences do not count\n", step, step_number);
        unsteady = enough(realloc(unsteady, ++unsteady_count * sizeof *unsteady));
        unsteady[unsteady_count - 1] = step;
        return end_step();
    }
    int repeats = runs - 2;
    if (repeats >= FEWEST_REPEATS && (repeats >= MOST_REPEATS || time(NULL) - began > SECONDS)) {
        for (struct output *it = outputs; !differ(it, it->expected, it->first, tolerance, 1);) it++;
        exit(1);
    }
    for (struct output *it = outputs; it < outputs + output_count; it++)
        if (it->kind != READ) transfer(it, it->before, 1);
    return 1;
}

int finish(void) {
    CHECK(clFinish(queue));
    printf("all equal%s: %llu outputs\n", unsteady_count ? ", apart from what is nondeterministic" : "", compared);
    return 0;
}
