/* What heat_slow.c and heat_fast.c share: heat spreads over a plate, from a source that is
 * switched on and off. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 512, ROUNDS = 10, STEPS = 40 };

static const char *source =
    "kernel void spread(global const float *in, global const float *ease, global float *out,\n"
    "                   float power) {\n"
    "    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);\n"
    "    int at = y * side + x;\n"
    "    float around = in[at - (x > 0)] + in[at + (x < side - 1)]\n"
    "                 + in[at - side * (y > 0)] + in[at + side * (y < side - 1)];\n"
    "    out[at] = in[at] + ease[at] * (around - 4 * in[at]) + (x == 256 && y == 256) * power;\n"
    "}\n";

static float plate[SIDE][SIDE], ease[SIDE][SIDE];
static const size_t size[] = {SIDE, SIDE};
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cl_int status = call;                                                                      \
        if (status != CL_SUCCESS) {                                                                \
            fprintf(stderr, "%s:%d: OpenCL error %d\n", __FILE__, __LINE__, status);               \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static void begin(void) {
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            plate[y][x] = 20;
            ease[y][x] = x < SIDE / 2 ? 0.1f : 0.2f;
        }
}

static void set_arguments(cl_kernel kernel, cl_mem in, cl_mem table, cl_mem out, float power) {
    CHECK(clSetKernelArg(kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(kernel, 1, sizeof table, &table));
    CHECK(clSetKernelArg(kernel, 2, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 3, sizeof power, &power));
}

static void end(void) {
    char name[256];
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("on %s, the middle is at %.3f degrees\n", name, plate[SIDE / 2][SIDE / 2]);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
