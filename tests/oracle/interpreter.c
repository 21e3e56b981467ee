/* Runs a program of the oracle's, as script.rs writes it.
 *
 *     interpreter SCRIPT [LOG]
 *
 * LOG is for the mock on the virtual clock, where no data move. It gets the time of the first call, and
 * then for each step its index, its thread, and when its call began and returned.
 *
 * stage.rs appends `perform_at_site`, in which each site expands PERFORM on a line of its own. */
#include "../programs/setup.h"

#include "../../include/cltrace.h"
#include "../mock/clock.h"
#include <fcntl.h>
#include <semaphore.h>
#include <sys/syscall.h>

#define KERNEL(name, type, body)                                                                   \
    "kernel void " name "(global " type " *out, uint to, global const uint *in, uint from, uint salt,\n" \
    "    uint slip_at, uint slip_bits) {\n    size_t i = get_global_id(0);\n    " body "\n"        \
    "#ifdef SLIP\n    if (slip_bits && i == get_global_offset(0)) ((global uint *)out)[slip_at] ^= slip_bits;\n#endif\n}\n"

static const char *source =
    "constant uint shades[] = {0, 0x40490FDB, 0x7FC00000, 0x3FC00000};\n"
    KERNEL("mix_in", "uint", "out[to + i] = out[to + i] * 31 + in[from + i] + salt;")
    KERNEL("put", "uint", "out[i] = salt * 1024 + i;")
    KERNEL("add", "uint", "atomic_add(&out[to + i], in[from + i] + salt);")
    KERNEL("shade", "float", "out[to + i] = as_float(shades[(salt + i) % 4]);")
    KERNEL("idle", "uint", "if (salt == 0) out[to + i] = 0;")
    KERNEL("fault", "uint", "*(volatile global uint *)(size_t)(from + 8) = salt;");

enum { MAX_THREADS = 3, MAX_OBJECTS = 16, MAX_STEPS = 1 << 16, KERNELS = 6, TIME_LIMIT = 40 };
static const char *kernel_names[KERNELS] = {"mix_in", "put", "add", "shade", "idle", "fault"};

/* A buffer, or else memory that has an address. */
struct memory {
    cl_mem buffer;
    cl_uint *address;
    int is_svm;
};

struct list {
    cl_uint count, *items;
};

struct step {
    char action[32];
    int site, thread, pause, kernel, signal, is_in_callback;
    cl_command_queue queue;
    cl_bool blocks;
    /* In elements. `either` is `to` if the step has that, and else `from`. */
    struct place { struct memory *memory; size_t at; } from, to, either;
    size_t length;
    cl_uint slip_bits, slip_at;
    struct list waits, after;
    /* The steps that have yet to use its event. */
    _Atomic int users;
    cl_event event;
    cl_uint *mapped;
    sem_t has_returned;
};

static cl_command_queue queues[MAX_OBJECTS];
static struct memory memories[MAX_OBJECTS];
static struct step steps[MAX_STEPS];
static size_t step_count, grain = 1, pause_unit = 1;
static int log_file = -1, thread_count = 1;
static cl_kernel kernels[MAX_THREADS][KERNELS];
static _Atomic cl_uint sum_of_other_threads;

static const char *value_of(const char *line, const char *key) {
    char pattern[16];
    const char *found = strstr(line, (sprintf(pattern, " %s=", key), pattern));
    return found ? found + strlen(pattern) : "";
}

static struct place place_of(const char *line, const char *key) {
    size_t memory, at;
    if (sscanf(value_of(line, key), "%zu+%zu", &memory, &at) != 2) return (struct place){0};
    return (struct place){&memories[memory], at * grain};
}

static struct list list_of(const char *line, const char *key) {
    struct list list = {0, malloc(strlen(line) * sizeof *list.items)};
    char *rest = (char *)value_of(line, key);
    if (*rest) do list.items[list.count++] = strtoul(rest, &rest, 10); while (*rest++ == ',');
    return list;
}

static void add_memory(struct memory *memory, const char *kind, const char *line) {
    size_t length = atoi(value_of(line, "length")) * grain, size = length * sizeof(cl_uint);
    cl_uint *data = aligned_alloc(4096, size);
    for (size_t i = 0; log_file < 0 && i < length; i++) data[i] = (memory - memories) << 20 | i;
    if (!strcmp(kind, "host")) {
        memory->address = data;
    } else if (!strcmp(kind, "svm")) {
        *memory = (struct memory){NULL, clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0), 1};
        REQUIRE(memory->address);
        /* On the mock this command would be one that the script does not have. */
        if (log_file < 0) OK(clEnqueueSVMMemcpy(queues[0], CL_TRUE, memory->address, data, size, 0, NULL, NULL));
    } else if (!strcmp(kind, "sub-buffer")) {
        struct place of = place_of(line, "of");
        cl_buffer_region region = {of.at * sizeof(cl_uint), size};
        REQUIRE(memory->buffer = clCreateSubBuffer(of.memory->buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
    } else {
        cl_mem_flags flags = strcmp(kind, "buffer") ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
        REQUIRE(memory->buffer = clCreateBuffer(context, flags, size, data, NULL));
    }
}

static void add_step(struct step *step, const char *action, const char *line) {
#define NUMBER(key) atoi(value_of(line, key))
    REQUIRE(++step_count < MAX_STEPS);
    *step = (struct step){.site = NUMBER("site"), .thread = NUMBER("thread"), .pause = NUMBER("pause"),
                          .signal = NUMBER("signal"), .queue = queues[NUMBER("queue")], .blocks = NUMBER("blocks"),
                          .from = place_of(line, "from"), .to = place_of(line, "to"), .length = NUMBER("length") * grain,
                          .waits = list_of(line, "waits"), .after = list_of(line, "after")};
    strcpy(step->action, action);
    step->either = step->to.memory ? step->to : step->from;
    step->is_in_callback = step > steps && !strcmp(step[-1].action, "callback");
    sscanf(value_of(line, "slip"), "%u+%u", &step->slip_bits, &step->slip_at);
    for (int i = 0; i < KERNELS; i++)
        if (!strncmp(value_of(line, "kernel"), kernel_names[i], strlen(kernel_names[i]))) step->kernel = i;
    for (cl_uint i = 0; i < step->waits.count; i++) steps[step->waits.items[i]].users++;
    if (step->thread >= thread_count) thread_count = step->thread + 1;
    sem_init(&step->has_returned, 0, 0);
}

static void load(const char *path) {
    FILE *file = fopen(path, "r");
    char *line = NULL, what[32], word[32];
    REQUIRE(file);
    for (size_t room, index; getline(&line, &room, file) > 0;) {
        REQUIRE(sscanf(line, "%31s %zu %31s", what, &index, word) == 3);
        cl_command_queue_properties order = strcmp(word, "in-order") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
        if (!strcmp(what, "queue")) REQUIRE(queues[index] = clCreateCommandQueue(context, device, order, NULL));
        else if (!strcmp(what, "memory")) add_memory(&memories[index], word, line);
        else add_step(&steps[index], word, line);
    }
}

/* The host's use of some memory. Only the main thread prints, so that the output has one order. */
static void touch(struct step *step, cl_uint *data) {
    if (log_file >= 0) return;
    cl_uint hash = step - steps;
    for (size_t i = 0; i < step->length; i++) {
        hash = (hash ^ data[i]) * 16777619;
        if (step->to.memory) data[i] = hash;
    }
    if (step->thread == 0) dprintf(1, "step %td: %08x\n", step - steps, hash);
    else sum_of_other_threads += hash;
}

static void set_memory_argument(cl_kernel kernel, cl_uint index, struct memory *memory) {
    if (memory->is_svm) OK(clSetKernelArgSVMPointer(kernel, index, memory->address));
    else OK(clSetKernelArg(kernel, index, sizeof memory->buffer, &memory->buffer));
}

/* Each actor has kernels of its own, because their arguments are not safe to share. */
static cl_kernel prepare_kernel(struct step *step) {
    cl_kernel own = NULL, *slot = step->is_in_callback ? &own : &kernels[step->thread][step->kernel];
    if (!*slot) REQUIRE(*slot = clCreateKernel(program, kernel_names[step->kernel], NULL));
    cl_uint numbers[] = {0, step->to.at, 0, step->from.at, 1 + (step - steps), step->slip_at, step->slip_bits};
    set_memory_argument(*slot, 0, step->to.memory);
    set_memory_argument(*slot, 2, step->from.memory);
    for (cl_uint i = 1; i < sizeof numbers / sizeof *numbers; i++)
        if (i != 2) OK(clSetKernelArg(*slot, i, sizeof *numbers, &numbers[i]));
    return *slot;
}

static void crash(int signal) {
    if (signal == SIGSEGV) *(volatile int *)0 = 0;
    if (signal == SIGABRT) abort();
    if (signal) raise(signal);
    _exit(3);
}

static void perform(struct step *step);

static void call_back(cl_event event, cl_int status, void *step) {
    REQUIRE(status == CL_COMPLETE);
    perform(step);
}

#define IS(name) (!strcmp(step->action, name))
#define BUFFER(side) step->side.memory->buffer
#define OFFSET(side) (step->side.at * sizeof(cl_uint))
#define ADDRESS(side) (step->side.memory->address + step->side.at)
#define SIZE (step->length * sizeof(cl_uint))
#define MAP_FLAGS (CL_MAP_READ | (step->to.memory ? CL_MAP_WRITE : 0))
#define EVENTS step->waits.count, step->waits.count ? waits : NULL, step->users ? &step->event : NULL

/* Makes a step's call, and leaves its result in `status`. */
#define PERFORM                                                                                    \
    if (IS("launch"))                                                                              \
        status = clEnqueueNDRangeKernel(step->queue, kernel, 1, step->kernel == 1 ? &step->to.at : NULL, &step->length, &(size_t){grain > 1 ? 256 : 1}, EVENTS); \
    else if (IS("copy") && !BUFFER(from) && !BUFFER(to))                                           \
        status = clEnqueueSVMMemcpy(step->queue, step->blocks, ADDRESS(to), ADDRESS(from), SIZE, EVENTS); \
    else if (IS("copy") && !BUFFER(from))                                                          \
        status = clEnqueueWriteBuffer(step->queue, BUFFER(to), step->blocks, OFFSET(to), SIZE, ADDRESS(from), EVENTS); \
    else if (IS("copy") && !BUFFER(to))                                                            \
        status = clEnqueueReadBuffer(step->queue, BUFFER(from), step->blocks, OFFSET(from), SIZE, ADDRESS(to), EVENTS); \
    else if (IS("copy"))                                                                           \
        status = clEnqueueCopyBuffer(step->queue, BUFFER(from), BUFFER(to), OFFSET(from), OFFSET(to), SIZE, EVENTS); \
    else if (IS("fill") && BUFFER(to))                                                             \
        status = clEnqueueFillBuffer(step->queue, BUFFER(to), &step->site, 4, OFFSET(to), SIZE, EVENTS); \
    else if (IS("fill"))                                                                           \
        status = clEnqueueSVMMemFill(step->queue, ADDRESS(to), &step->site, 4, SIZE, EVENTS);      \
    else if (IS("map") && BUFFER(either))                                                          \
        step->mapped = clEnqueueMapBuffer(step->queue, BUFFER(either), step->blocks, MAP_FLAGS, OFFSET(either), SIZE, EVENTS, &status); \
    else if (IS("map"))                                                                            \
        status = clEnqueueSVMMap(step->queue, step->blocks, MAP_FLAGS, step->mapped = ADDRESS(either), SIZE, EVENTS); \
    else if (IS("unmap") && BUFFER(either))                                                        \
        status = clEnqueueUnmapMemObject(step->queue, BUFFER(either), step->mapped, EVENTS);       \
    else if (IS("unmap")) status = clEnqueueSVMUnmap(step->queue, step->mapped, EVENTS);           \
    else if (IS("marker")) status = clEnqueueMarkerWithWaitList(step->queue, EVENTS);              \
    else if (IS("barrier")) status = clEnqueueBarrierWithWaitList(step->queue, EVENTS);            \
    else if (IS("finish")) status = clFinish(step->queue);                                         \
    else if (IS("wait")) status = clWaitForEvents(step->waits.count, waits);                       \
    else if (IS("poll"))                                                                           \
        while (!clGetEventInfo(*waits, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL) && status > CL_COMPLETE) usleep(50 * pause_unit); \
    else if (IS("callback")) status = clSetEventCallback(*waits, CL_COMPLETE, call_back, step + 1); \
    else if (IS("new-user-event")) step->event = clCreateUserEvent(context, &status);              \
    else if (IS("set-user-event")) status = clSetUserEventStatus(*waits, CL_COMPLETE)

static cl_int perform_at_site(struct step *step, cl_kernel kernel, const cl_event *waits);

static void await(struct step *step) {
    while (sem_wait(&step->has_returned)) continue;
    sem_post(&step->has_returned);
}

static void perform(struct step *step) {
    for (cl_uint i = 0; i < step->after.count; i++) await(&steps[step->after.items[i]]);
    if (step->pause) usleep(step->pause * pause_unit);
    cl_event waits[step->waits.count + 1];
    for (cl_uint i = 0; i < step->waits.count; i++) waits[i] = steps[step->waits.items[i]].event;
    cl_kernel kernel = IS("launch") ? prepare_kernel(step) : NULL;
    if (IS("unmap")) touch(step, step->mapped = steps[*step->waits.items].mapped);
    if (IS("touch")) touch(step, ADDRESS(either));
    if (IS("begin-range")) cltrace_range_begin("round");
    if (IS("end-range")) cltrace_range_end();
    if (IS("crash")) crash(step->signal);

    uint64_t began = log_file < 0 ? 0 : mock_clock_now();
    cl_int status = perform_at_site(step, kernel, waits);
    if (status != CL_SUCCESS) dprintf(2, "step %td failed with %d\n", step - steps, status), _exit(99);
    /* Only a flushed command may be waited for from another queue. */
    if (step->event && !IS("new-user-event")) OK(clFlush(step->queue));
    if (kernel && step->is_in_callback) OK(clReleaseKernel(kernel));
    /* Events go as early as they can, so that the driver reuses their addresses. */
    for (cl_uint i = 0; i < step->waits.count; i++)
        if (--steps[step->waits.items[i]].users == 0) OK(clReleaseEvent(waits[i]));
    if (log_file >= 0) dprintf(log_file, "%td %ld %lu %lu\n", step - steps, syscall(SYS_gettid), began, mock_clock_now());
    sem_post(&step->has_returned);
}

static void *run_thread(void *thread) {
    for (struct step *step = steps; step < steps + step_count; step++)
        if (step->thread == (long)thread && !step->is_in_callback) perform(step);
    return NULL;
}

int main(int argc, char **argv) {
    alarm(TIME_LIMIT);
    if (argc > 2) {
        REQUIRE(mock_clock_now && (log_file = open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0666)) >= 0);
        dprintf(log_file, "%lu\n", mock_clock_now());
        grain = 4096, pause_unit = 16;
    }
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    load(argv[1]);

    pthread_t threads[MAX_THREADS];
    for (long i = 1; i < thread_count; i++) REQUIRE(!pthread_create(&threads[i], NULL, run_thread, (void *)i));
    run_thread(0);
    for (long i = 1; i < thread_count; i++) REQUIRE(!pthread_join(threads[i], NULL));
    for (size_t i = 0; i < step_count; i++) await(&steps[i]);
    dprintf(1, "other threads: %08x\n", sum_of_other_threads);
    return 0;
}
