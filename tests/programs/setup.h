/* The first steps of most test programs. */
#define _GNU_SOURCE 1
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/opencl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                        \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)
#define OK(call) REQUIRE((call) == CL_SUCCESS)

/* An emulator takes longer to deliver a signal than the tests' timers leave between two. */
#ifdef __aarch64__
#define SLOWDOWN 10
#else
#define SLOWDOWN 1
#endif

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;

static inline void set_up(cl_command_queue_properties properties) {
    const char *source = "kernel void k(int n, global int *out) { out[get_global_id(0)] = n; }";
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, properties, NULL));
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "k", NULL));
}

/* A cheap call that leaves `number` in the trace. */
static inline void mark(int number) {
    OK(clSetKernelArg(kernel, 0, sizeof number, &number));
}

/* Marks 0, 1, 2 and so on. */
static inline void mark_many(int count) {
    for (int i = 0; i < count; i++) mark(i);
}
