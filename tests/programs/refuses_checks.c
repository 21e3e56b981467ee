/* A layer that stands for a driver's limits. With LIMIT="arguments N" it refuses to launch a kernel with more
 * than N arguments, as a GPU refuses one with too many registers. With LIMIT=crash it crashes in a build that has the
 * options of a checked kernel. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const cl_icd_dispatch *below;
static cl_icd_dispatch own;

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
                     const size_t *local, cl_uint waits, const cl_event *list, cl_event *event) {
    cl_uint count, most = -1;
    sscanf(getenv("LIMIT"), "arguments %u", &most);
    below->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (count > most) return CL_OUT_OF_RESOURCES;
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, list, event);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*callback)(cl_program, void *), void *data) {
    if (!strcmp(getenv("LIMIT"), "crash") && options && strstr(options, "-cl-kernel-arg-info")) raise(SIGKILL);
    return below->clBuildProgram(program, count, devices, options, callback, data);
}

/* The only question is that for the version of the layer's interface. */
cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret) {
    if (name != 0x4240) return CL_INVALID_VALUE;
    if (value) *(cl_uint *)value = 100;
    if (size_ret) *size_ret = sizeof(cl_uint);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *own_entries, const cl_icd_dispatch **table) {
    below = target;
    own.clEnqueueNDRangeKernel = launch;
    own.clBuildProgram = build;
    *own_entries = sizeof own / sizeof(void *);
    *table = &own;
    return CL_SUCCESS;
}
