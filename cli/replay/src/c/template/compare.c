/* Judges each step by its outputs, and the run by its steps. */
#define _POSIX_C_SOURCE 200809L
#include "support.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A step that differs is run again at least so often, and then up to so often for so many seconds. */
enum { FEWEST_REPEATS = 3, MOST_REPEATS = 200, SECONDS = 2 };

/* A step's own variation explains a floating-point difference that is up to this many times larger. */
enum { VARIATION_FACTOR = 1000 };

/* Poison can make a kernel loop forever. */
enum { POISON = 0xA5, SECONDS_FOR_POISON = 60 };

struct output {
    enum { BUFFER, IMAGE, ALLOCATION, READ } kind;
    void *memory;
    size_t sides[3], size;
    const char *name;
    struct type type;
    /* With `is_hashed`, the recording has only the hashes of what is expected. */
    int is_hashed, needs_poison, is_guarded, varies;
    /* As recorded, before the step, after its first run, and after its latest. */
    char *expected, *before, *first, *latest;
    struct difference difference;
};

#define EACH_OUTPUT(it) for (struct output *it = outputs; it < outputs + output_count; it++)

int has_hidden_state;

static struct output *outputs, next;
static size_t output_count;
static const char *step, *excuse;
static unsigned long long step_number, steps, compared, inexact, nondeterministic, refused;
static int runs, is_poisoned, has_lost_hidden_state;
static time_t began;
/* The first fault and the first doubt that did not end the run, and what to say if a kernel crashes. */
static char *fault, *doubt, *last_words;

static void *enough(void *memory) {
    check(memory ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc", __FILE__, __LINE__);
    return memory;
}

/* Keeps a sentence, unless there is one already. */
static void note(char **place, const char *format, ...) {
    size_t size;
    if (*place) return;
    FILE *text = enough(open_memstream(place, &size));
    va_list values;
    va_start(values, format);
    vfprintf(text, format, values);
    va_end(values);
    fclose(text);
}

static double tolerance(void) {
    return getenv("TOLERANCE") ? atof(getenv("TOLERANCE")) : 0;
}

static void transfer_part(const struct output *it, size_t offset, size_t size, char *bytes, int writes) {
    /* NVIDIA's driver loses writes to sub-buffers that overlap, so the bytes go through the parent. */
    cl_mem parent = NULL;
    size_t origin = 0;
    if (it->kind == BUFFER) CHECK(clGetMemObjectInfo(it->memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL));
    if (parent) CHECK(clGetMemObjectInfo(it->memory, CL_MEM_OFFSET, sizeof origin, &origin, NULL));
    cl_mem buffer = parent ? parent : it->memory;
    if (it->kind == BUFFER && writes)
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, origin + offset, size, bytes, 0, NULL, NULL));
    else if (it->kind == BUFFER)
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, origin + offset, size, bytes, 0, NULL, NULL));
    else if (it->kind == IMAGE && writes)
        CHECK(clEnqueueWriteImage(queue, it->memory, CL_TRUE, SIZES(0, 0, 0), it->sides, 0, 0, bytes, 0, NULL, NULL));
    else if (it->kind == IMAGE)
        CHECK(clEnqueueReadImage(queue, it->memory, CL_TRUE, SIZES(0, 0, 0), it->sides, 0, 0, bytes, 0, NULL, NULL));
    else if (it->kind == ALLOCATION && writes)
        CHECK(clEnqueueMemcpyINTEL(queue, CL_TRUE, (char *)it->memory + offset, bytes, size, 0, NULL, NULL));
    else if (it->kind == ALLOCATION)
        CHECK(clEnqueueMemcpyINTEL(queue, CL_TRUE, bytes, (char *)it->memory + offset, size, 0, NULL, NULL));
    else if (!writes)
        memcpy(bytes, room(size), size);
}

/* `bytes` have the recorded addresses in them, before and after. */
static void transfer(const struct output *it, char *bytes, int writes) {
    if (writes) move_pointers(bytes, it->size, 0);
    transfer_part(it, 0, it->size, bytes, writes);
    move_pointers(bytes, it->size, 1);
}

/* Each output's guard zone has other bytes, so that a copy from one into another shows. */
static char guard_byte(const struct output *it, size_t at) {
    return (char)(POISON ^ (at % 4 ? 0 : it - outputs));
}

static void fill_guard(const struct output *it) {
    char zone[GUARD];
    for (size_t at = 0; at < GUARD; at++) zone[at] = guard_byte(it, at);
    transfer_part(it, it->size, GUARD, zone, 1);
}

static void check_guard(const struct output *it) {
    char zone[GUARD];
    transfer_part(it, it->size, GUARD, zone, 0);
    for (size_t at = 0; at < GUARD; at++)
        if (zone[at] != guard_byte(it, at))
            note(&fault, "FAULT: %s:%llu writes beyond %s: at byte %zu, and it has %zu", step, step_number, it->name,
                 it->size + at, it->size);
}

static void expect(int kind, void *memory, const char *name, const char *type, cl_ulong offset, size_t size) {
    outputs = enough(realloc(outputs, ++output_count * sizeof next));
    struct output *it = outputs + output_count - 1;
    *it = next, next = (struct output){0};
    it->kind = kind, it->memory = memory, it->name = name, it->size = size;
    it->type = type_named(type, kind != IMAGE);
    if (getenv("TYPE") && *getenv("TYPE")) {
        struct type given = type_named(getenv("TYPE"), 1);
        if (given.kind == UNKNOWN) give_up("TYPE is no number type of OpenCL C: ", getenv("TYPE"));
        if (size % given.size == 0) it->type = given;
    }
    it->expected = load_data("data/outputs.bin", offset, it->is_hashed ? size_of_hashes(size) : size, NULL);
    it->before = enough(malloc(3 * (size + 8)));
    it->first = it->before + (size + 8) / 8 * 8;
    it->latest = it->first + (size + 8) / 8 * 8;
    if (kind != READ) transfer(it, it->before, 0);
    size_t whole = kind == ALLOCATION ? guarded(size) : size;
    if (kind == BUFFER) CHECK(clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof whole, &whole, NULL));
    if ((it->is_guarded = whole > size)) fill_guard(it);
}

void expect_buffer(cl_mem buffer, const char *name, const char *type, cl_ulong offset, size_t size) {
    expect(BUFFER, buffer, name, type, offset, size);
}

void expect_image(cl_mem image, const size_t *sides, const char *name, const char *type, cl_ulong offset,
                  size_t size) {
    memcpy(next.sides, sides, sizeof next.sides);
    expect(IMAGE, image, name, type, offset, size);
}

void expect_allocation(void *allocation, const char *name, const char *type, cl_ulong offset, size_t size) {
    expect(ALLOCATION, allocation, name, type, offset, size);
}

void expect_read(const char *name, const char *type, cl_ulong offset, size_t size) {
    expect(READ, NULL, name, type, offset, size);
}

void next_is_hashed(void) {
    next.is_hashed = 1;
}

void next_needs_poison(void) {
    next.needs_poison = 1;
}

void may_reach(const char *what) {
    excuse = what;
}

void lacks_earlier_launches(void) {
    if (!has_hidden_state) return;
    excuse = "what earlier launches left in its program's variables";
    note(&doubt, "its program has variables, which were neither captured nor compared");
}

static void say_last_words(int signal) {
    (void)signal;
    _exit(write(STDOUT_FILENO, last_words, strlen(last_words)) < 0 ? 3 : 2);
}

/* While there are last words, a crash is not the driver's fault. */
static void excuse_crashes(const char *before, const char *after) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGALRM};
    static struct sigaction saved[5];
    struct sigaction ours = {.sa_handler = say_last_words};
    if (last_words) {
        for (int i = 0; i < 5; i++) sigaction(signals[i], &saved[i], NULL);
        free(last_words), last_words = NULL;
    }
    if (!before) return;
    note(&last_words, "INCOMPLETE: %s:%llu %s%s\n", step, step_number, before, after);
    fflush(stdout);
    for (int i = 0; i < 5; i++) sigaction(signals[i], &ours, &saved[i]);
}

void begin_comparing(const char *name, cl_ulong number) {
    step = name, step_number = number, runs = 0, steps++;
    if (excuse) excuse_crashes("crashed, but it may use ", excuse);
}

/* Ends the run at a step from which on nothing can be judged. */
static void end_incomplete(const char *why, const char *detail) {
    if (fault) printf("%s; ", fault);
    else printf("INCOMPLETE: ");
    printf("nothing can be judged from %s:%llu on: %s%s\n", step, step_number, why, detail);
    exit(fault ? 1 : 2);
}

/* A difference within the tolerance stays in memory, so that it shows if it grows. */
static int end_step(void) {
    EACH_OUTPUT(it) {
        if (it->difference.degree > CLOSE && it->is_hashed)
            end_incomplete("it differs, and the recording has only the hashes of ", it->name);
        if (it->difference.degree > CLOSE) transfer(it, it->expected, 1);
        inexact += it->difference.degree == CLOSE;
        free(it->expected), free(it->before);
    }
    excuse_crashes(NULL, NULL);
    compared += output_count, excuse = NULL;
    return (int)(output_count = 0);
}

/* Runs the step again over other bytes, if its memory held the results already. */
static int poison(void) {
    EACH_OUTPUT(it) {
        if (!it->needs_poison) continue;
        for (size_t at = 0; at < it->size; at++) it->before[at] ^= (char)POISON;
        transfer(it, it->before, 1);
        is_poisoned = 1;
    }
    if (!is_poisoned) return end_step();
    excuse_crashes("changed no memory in the recording, so a kernel that does nothing would pass", "");
    alarm(SECONDS_FOR_POISON);
    return 1;
}

static int end_poisoned_step(void) {
    int has_written = 0;
    alarm(0);
    EACH_OUTPUT(it) has_written |= it->needs_poison && memcmp(it->before, it->latest, it->size);
    if (!has_written) note(&doubt, "%s:%llu writes nothing, and changed no memory in the recording", step, step_number);
    is_poisoned = 0;
    return end_step();
}

static unsigned long long digest(void) {
    unsigned long long sum = 0;
    EACH_OUTPUT(it) for (size_t at = 0; at < it->size; at++) sum = (sum ^ (unsigned char)it->first[at]) * 0x100000001B3u + 1;
    return sum;
}

/* A pipe or a program's variables cannot be restored, so other processes run all steps up to this one.
 * REPRODUCE_UP_TO tells them which it is, and the digest of its outputs here. */
static int varies_from_the_start(void) {
    char command[128];
    snprintf(command, sizeof command, "REPRODUCE_UP_TO=%llu,%llu /proc/%ld/exe >/dev/null", steps, digest(), (long)getpid());
    for (int i = 0; i < FEWEST_REPEATS && !getenv("REPRODUCE_UP_TO"); i++)
        if (system(command)) return has_lost_hidden_state = 1;
    return 0;
}

static void judge_first_run(void) {
    EACH_OUTPUT(it) {
        memcpy(it->first, it->latest, it->size);
        if (it->is_guarded) check_guard(it);
        int is_exact = (tolerance() == 0 || it->type.kind == SIGNED || it->type.kind == UNSIGNED) && it->type.lanes == it->type.room;
        if (!it->is_hashed) it->difference = compare(it->expected, it->first, it->size, it->type, tolerance());
        else if (!has_hashes(it->first, it->size, it->expected)) it->difference.degree = is_exact ? BEYOND : UNMEASURED;
    }
    unsigned long long last, theirs;
    const char *wanted = getenv("REPRODUCE_UP_TO");
    if (wanted && sscanf(wanted, "%llu,%llu", &last, &theirs) == 2 && last == steps) _exit(digest() != theirs);
    began = time(NULL);
}

/* Tells of the outputs that differ and have not varied. */
static int end_differing_step(void) {
    int varies = 0;
    EACH_OUTPUT(it) {
        varies |= it->varies;
        if (it->varies || it->difference.degree <= CLOSE) continue;
        if (it->difference.degree == UNMEASURED) {
            note(&doubt, "how far %s:%llu differs cannot be told, since the type of %s is unknown; give TYPE", step,
                 step_number, it->name);
            continue;
        }
        if (fault) puts(fault);
        printf("DIFFERS: %s:%llu: %s", step, step_number, it->name);
        if (it->is_hashed) printf(" has other bytes; the recording has only their hashes");
        else print_difference(it->expected, it->first, it->difference.first, it->type);
        puts("");
        exit(1);
    }
    if (varies && !nondeterministic++) printf("nondeterministic: %s:%llu differs from itself\n", step, step_number);
    return end_step();
}

int must_run(void) {
    if (runs++ == 0) return 1;
    CHECK(clFinish(queue));
    EACH_OUTPUT(it) transfer(it, it->latest, 0);
    if (is_poisoned) return end_poisoned_step();
    if (runs == 2) judge_first_run();
    int differs = 0, is_suspect = 0, repeats = runs - 2;
    EACH_OUTPUT(it) {
        if (it->difference.degree <= CLOSE) continue;
        struct difference variation = compare(it->first, it->latest, it->size, it->type, 0);
        it->varies |= variation.degree != SAME && it->difference.largest <= variation.largest * VARIATION_FACTOR;
        differs = 1, is_suspect |= !it->varies;
    }
    if (!differs) return poison();
    if (excuse) end_incomplete("it differs, but may use ", excuse);
    if (has_lost_hidden_state) end_incomplete("it differs, but a pipe or a program's variables may hold other values", "");
    if (has_hidden_state && varies_from_the_start()) EACH_OUTPUT(it) it->varies = 1;
    int is_out_of_time = repeats >= FEWEST_REPEATS && (repeats >= MOST_REPEATS || time(NULL) - began > SECONDS);
    if (has_hidden_state || !is_suspect || is_out_of_time) return end_differing_step();
    EACH_OUTPUT(it) if (it->kind != READ) transfer(it, it->before, 1);
    return 1;
}

void expect_refusal(cl_program program, const char *files, int is_last) {
    refused++;
    printf("refused in the recording: %s %s\n", files, program ? "builds here" : "is refused again");
    if (is_last && program) note(&doubt, "%s builds here, but the recording launched nothing after it was refused", files);
    if (is_last && !program) note(&fault, "FAILURE: as in the recording, %s does not build: error %d", files, status);
}

int finish(const char *gap) {
    CHECK(clFinish(queue));
    if (nondeterministic) note(&doubt, "%llu nondeterministic launch%s cannot be judged", nondeterministic, nondeterministic > 1 ? "es" : "");
    if (gap) note(&doubt, "%s", gap);
    if (!compared) note(&doubt, "the run has no output to compare");
    if (fault) return puts(fault), 1;
    if (doubt) return printf("INCOMPLETE: %s\n", doubt), 2;
    printf("all equal%s: %llu outputs", inexact ? " within the tolerance" : "", compared);
    if (refused) printf("; the recording also has %llu refused build%s", refused, refused > 1 ? "s" : "");
    puts("");
    return 0;
}
