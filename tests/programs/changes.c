/* Programs before and after one change, for `explain`'s predictions. The range "work" holds what is
 * compared. Arguments: the case; "before" or "after"; the kernel's iterations for each work-item; and
 * how many times as many steps the cases of tiny commands take. */
#include "setup.h"
#include "../../include/cltrace.h"

#include <time.h>

enum { ITEMS = 1 << 22, BYTES = ITEMS * sizeof(int), TINY = 256 };

static const char *source = "kernel void k(global int *p, int n) { size_t at = get_global_id(0);"
                            " int x = p[at]; for (int i = 0; i < n; i++) x = x * x + i; p[at] = x; }";
static int host[ITEMS] __attribute__((aligned(4096)));

#define CASE(name) if (!strcmp(argv[1], name))
#define REPEAT(times) for (int i = 0; i < (times); i++)
#define LAUNCH(items, local) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){items}, local, 0, NULL, NULL))
#define WRITE(blocks, bytes, from) OK(clEnqueueWriteBuffer(queue, other, blocks, 0, bytes, from, 0, NULL, NULL))

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* The host's own work leaves the cores to a device that shares them. */
static void compute(double seconds) {
    usleep(seconds * 1e6);
}

/* A driver's cache has never seen a build with a new `variant`. */
static cl_program build(int variant) {
    char options[64];
    sprintf(options, "-D VARIANT=%ld_%d", variant ? time(NULL) * getpid() : 0, variant);
    cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(built, 0, NULL, options, NULL, NULL));
    return built;
}

int main(int argc, char **argv) {
    int after = !strcmp(argv[2], "after"), iterations = atoi(argv[3]), many = 100 * atoi(argv[4]);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    kernel = clCreateKernel(program = build(0), "k", NULL);
    cl_mem_flags flags = CL_MEM_COPY_HOST_PTR;
    CASE("host-memory-on-discrete-device") flags = after ? flags : CL_MEM_USE_HOST_PTR;
    cl_mem data = clCreateBuffer(context, flags, BYTES, host, NULL);
    cl_mem other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    CASE("small-launch") iterations = 1;
    CASE("redundant-sync") iterations = 1;
    CASE("blocking-write") iterations = 1;
    OK(clSetKernelArg(kernel, 0, sizeof data, &data));
    OK(clSetKernelArg(kernel, 1, sizeof iterations, &iterations));

    /* PoCL compiles a kernel for each shape at its first launch. */
    size_t wide = 64, narrow = 4;
    LAUNCH(TINY, &wide);
    LAUNCH(ITEMS / 4, &wide);
    CASE("work-group-size") LAUNCH(ITEMS / 4, &narrow);
    WRITE(CL_TRUE, BYTES, host);
    CASE("build") build(100);
    double began = now();
    LAUNCH(ITEMS, &wide);
    OK(clFinish(queue));
    double launch = getenv("MOCK_FAULTS") ? ITEMS / 1e9 : now() - began;

    cltrace_range_begin("work");
    CASE("kernel") REPEAT(30) {
        LAUNCH(after ? ITEMS / 2 : ITEMS, &wide);
        OK(clFinish(queue));
    }
    CASE("slowdown") REPEAT(20) LAUNCH(after ? ITEMS / 64 / 20 * 11 * 64 : ITEMS / 2, &wide);
    CASE("kernel-until-the-host-leads") REPEAT(30) {
        LAUNCH(after ? ITEMS / 4 : ITEMS, &wide);
        OK(clFlush(queue));
        compute(launch * 0.6);
        OK(clFinish(queue));
    }
    CASE("transfer") REPEAT(20) WRITE(CL_TRUE, after ? BYTES / 2 : BYTES, host);
    CASE("build") REPEAT(after ? 2 : 4) OK(clReleaseProgram(build(1 + i)));
    CASE("host") REPEAT(20) {
        compute(after ? 0.005 : 0.01);
        LAUNCH(TINY, &wide);
        OK(clFinish(queue));
    }
    CASE("wait") REPEAT(30) {
        LAUNCH(ITEMS, &wide);
        OK(clFlush(queue));
        if (!after) OK(clFinish(queue)); /* the wait */
        compute(launch * 0.8);
    }
    CASE("redundant-sync") REPEAT(many) {
        LAUNCH(TINY, &wide);
        if (!after) OK(clFinish(queue));
    }
    CASE("blocking-write") REPEAT(many) {
        WRITE(!after, 64, host + 16 * i);
        LAUNCH(TINY, &wide);
    }
    CASE("device-idle") REPEAT(30) {
        compute(launch * 0.8);
        if (after) OK(clFinish(queue));
        LAUNCH(ITEMS, &wide);
        OK(after ? clFlush(queue) : clFinish(queue));
    }
    CASE("small-launch") {
        REPEAT(after ? 1 : 5 * many) LAUNCH(after ? 5 * many * TINY : TINY, &wide);
        compute(0.02);
    }
    CASE("rebuild") REPEAT(4) {
        if (!after) OK(clReleaseProgram(build(0)));
        LAUNCH(ITEMS, &wide);
        OK(clFinish(queue));
    }
    CASE("allocation-churn") REPEAT(40) {
        if (!after) OK(clReleaseMemObject(other));
        if (!after) other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
        WRITE(CL_TRUE, BYTES / 8, host);
    }
    CASE("redundant-transfer") REPEAT(15) {
        if (!after) WRITE(CL_FALSE, BYTES, host);
        LAUNCH(ITEMS, &wide);
    }
    CASE("work-group-size") REPEAT(20) LAUNCH(ITEMS / 4, after ? &wide : &narrow);
    CASE("host-memory-on-discrete-device") {
        if (after) OK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
        REPEAT(30) LAUNCH(ITEMS, &wide);
    }
    OK(clFinish(queue));
    cltrace_range_end();
}
