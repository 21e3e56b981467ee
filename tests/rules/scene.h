/* What the programs of the rules share. Each takes the name of a case, and then "fixed" for its
 * twin that is correct. The comment "fault: CASE" marks the line that check must name. */
#include "../programs/setup.h"
#include <stdarg.h>

enum { ITEMS = 65536, BYTES = ITEMS * sizeof(int) };

static const char *chosen;
static int fixed;
static int host[ITEMS], other_host[ITEMS];
static cl_command_queue second;
static cl_mem a, b;
static cl_int status;

#define CASE(name) if (!strcmp(chosen, name))
#define REPEAT(times) for (int i = 0; i < (times); i++)

/* Macros, so that the calls are on the lines that use them. */
#define BUFFER(flags, size) clCreateBuffer(context, flags, size, NULL, &status)
#define LAUNCH(queue, kernel, items, ...)                                                          \
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){items}, NULL, __VA_ARGS__)
#define READ(queue, buffer, blocks, ...)                                                           \
    clEnqueueReadBuffer(queue, buffer, blocks, 0, BYTES, other_host, __VA_ARGS__)
#define WRITE(queue, buffer, blocks, ...)                                                          \
    clEnqueueWriteBuffer(queue, buffer, blocks, 0, BYTES, host, __VA_ARGS__)
#define FREELY 0, NULL, NULL

static const char *kernels =
    "kernel void copy(global const int *in, global int *out) {"
    "    out[get_global_id(0)] = in[get_global_id(0)]; }\n"
    "kernel void peek(global int *in, global int *out) {"
    "    out[get_global_id(0)] = in[get_global_id(0)]; }\n"
    "void change(global int *p) { *p += 1; }\n"
    "kernel void murky(global int *p, global int *q) { change(get_global_id(0) < 0 ? p : q); }\n"
    "kernel void heavy(global const int *in, global int *out) { int x = in[get_global_id(0)];"
    "    for (int i = 0; i < 100; i++) x = x * x + i; out[get_global_id(0)] = x; }\n"
    "kernel void spin(global const int *in, volatile global int *out) { for (;;) out[0]++; }\n"
    "kernel void wild(global const int *in, global int *out) { out[1L << 44] = 1; }\n"
    "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void eights(local int *tile, float x) {}";

static inline cl_command_queue new_queue(cl_command_queue_properties properties) {
    return clCreateCommandQueue(context, device, properties, NULL);
}

static inline cl_kernel kernel_of(const char *name, cl_mem in, cl_mem out) {
    cl_kernel made = clCreateKernel(program, name, NULL);
    OK(clSetKernelArg(made, 0, sizeof in, &in));
    OK(clSetKernelArg(made, 1, sizeof out, &out));
    return made;
}

/* Replaces the program. */
static inline void rebuild(const char *source) {
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
}

#define MEM(object) sizeof(cl_mem), &(object)
#define INT(value) sizeof(int), &(int){value}

/* Takes `count` arguments, each a MEM or an INT. */
static inline cl_kernel kernel_with(const char *name, int count, ...) {
    cl_kernel made = clCreateKernel(program, name, NULL);
    va_list all;
    va_start(all, count);
    for (int index = 0; index < count; index++) {
        size_t size = va_arg(all, size_t);
        OK(clSetKernelArg(made, index, size, va_arg(all, void *)));
    }
    va_end(all);
    return made;
}

/* Leaves two queues, two buffers, and a kernel that copies a to b. */
static inline void set_scene(int argc, char **argv) {
    chosen = argv[1];
    fixed = argc > 2;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = new_queue(0);
    second = new_queue(0);
    program = clCreateProgramWithSource(context, 1, &kernels, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    a = BUFFER(0, BYTES); /* the buffer a */
    b = BUFFER(0, BYTES);
    kernel = kernel_of("copy", a, b);
    (void)host, (void)other_host;
}

static inline void *kill_soon(void *unused) {
    usleep(300000);
    kill(getpid(), SIGKILL);
    return unused;
}
