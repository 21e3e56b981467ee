/* Times clSetKernelArg, the cheapest call there is, and prints the device and the nanoseconds for
 * each call. With "floor" it also reads the cycle counter twice a call, as any tracer must.
 *
 *     storm CALLS THREADS [floor]
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

static int calls, with_floor;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void *storm(void *kernel) {
    volatile unsigned long long stamp = 0;
    for (int i = 0; i < calls; i++) {
        if (with_floor) stamp = __rdtsc();
        if (clSetKernelArg(kernel, 0, sizeof i, &i) != CL_SUCCESS) exit(1);
        if (with_floor) stamp = __rdtsc();
    }
    return (void *)stamp;
}

int main(int argc, char **argv) {
    const char *source = "kernel void k(int n) {}";
    int count = atoi(argv[2]);
    calls = atoi(argv[1]);
    with_floor = argc > 3;

    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    if (clGetPlatformIDs(1, &platform, NULL)) return 1;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL)) return 1;
    cl_kernel kernels[count];
    pthread_t threads[count];
    for (int i = 0; i < count; i++) kernels[i] = clCreateKernel(program, "k", NULL);

    double start = now();
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, storm, kernels[i]);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    printf("%s\n%f\n", name, (now() - start) / calls);
}
