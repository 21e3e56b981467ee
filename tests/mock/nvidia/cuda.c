/* Stands in for libcuda.so.1. Its one kernel is `tiles` of tests/programs/machine_code, written in C, so the
 * outputs equal OpenCL's only if the launch and its arguments arrive whole.
 *
 *   MOCK_CUDA_PTX=FILE     gets the module
 *   MOCK_CUDA_FAULT=wrong  the kernel gives another result
 *   MOCK_CUDA_FAULT=crash  it reads a bad address
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };

static unsigned environment[10];

static int has_fault(const char *name) {
    return getenv("MOCK_CUDA_FAULT") && !strcmp(getenv("MOCK_CUDA_FAULT"), name);
}

int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { return *count = 2, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { return strcpy(uuid, device ? "the second GPU." : "another"), 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return device == 1 ? 0 : INVALID_VALUE; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuCtxSynchronize(void) { return has_fault("crash") ? ILLEGAL_ADDRESS : 0; }
int cuFuncGetAttribute(int *value, int attribute, void *function) { return *value = 99, 0; }
int cuFuncSetAttribute(void *function, int attribute, int value) { return 0; }
int cuMemAlloc_v2(void **pointer, size_t size) { return *pointer = malloc(size), 0; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) { return memcpy(to, from, size), 0; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { return memcpy(to, from, size), 0; }

int cuGetErrorName(int status, const char **name) {
    *name = status == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return 0;
}

int cuModuleLoadDataEx(void **module, const char *ptx, unsigned count, int *options, void **values) {
    FILE *file = fopen(getenv("MOCK_CUDA_PTX"), "w");
    return !file || fputs(ptx, file) < 0 || fclose(file);
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    return strcmp(name, "tiles") ? NOT_FOUND : 0;
}

int cuModuleGetGlobal_v2(void **pointer, size_t *size, void *module, const char *name) {
    *pointer = environment;
    return 0;
}

int cuLaunchKernel(void *function, unsigned columns, unsigned rows, unsigned layers, unsigned width, unsigned height,
                   unsigned depth, unsigned shared, void *stream, void **arguments, void **extra) {
    /* The second local argument is aligned for float4. */
    if (layers != 1 || width != 64 || height != 1 || depth != 1 || shared != 528 + (20 << 10)) return INVALID_VALUE;
    float *out = *(float **)arguments[0], *weights = *(float **)arguments[2], *none = *(float **)arguments[5];
    struct { char tag; float scale; long bias; } *settings = arguments[3];
    for (unsigned y = environment[4]; y < environment[4] + rows; y++)
        for (unsigned x = 0; x < columns * width; x++) {
            unsigned other = 63 - x % 64;
            float spread = weights[other % 8] * settings->scale + other % 4 + 1;
            out[environment[3] + x + 128 * y] =
                spread + settings->bias + !none + other + y + environment[7] * environment[9] + has_fault("wrong");
        }
    return 0;
}
