/* What the benchmark's C programs share: a kernel on the first device, and the way they report. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call)                                                                                   \
    do {                                                                                           \
        if ((call) != CL_SUCCESS) exit((fprintf(stderr, "%s failed\n", #call), 1));                \
    } while (0)

static cl_device_id device;
static cl_context context;
static cl_program program;

static void set_up(void) {
    const char *source = "kernel void k(int n) {}";
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* Prints the device, the nanoseconds for each step, and the process's peak memory in KiB. */
static void report(double each) {
    char name[256], line[256];
    long memory = 0;
    OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &memory);
    printf("%s\n%f\n%ld\n", name, each, memory);
}
