/* PoCL, with kernel times that the machine cannot disturb. The kernels really run, but a launch is reported to
 * take a nanosecond for each work-item and 64 for each work-group, times the COST in its build options. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static cl_icd_dispatch real;

/* Those of the latest launches. */
static struct { cl_event event; cl_ulong price; } prices[64];
static unsigned launches;

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *waits,
                     cl_event *event) {
    cl_int status = real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, waits, event);
    if (status != CL_SUCCESS || !event) return status;
    cl_program program;
    cl_device_id device;
    char options[4096] = "";
    real.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    real.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    real.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL);
    cl_ulong items = 1, group = 1;
    for (cl_uint i = 0; i < dimensions; i++) items *= global[i], group *= local ? local[i] : 1;
    const char *cost = strstr(options, "COST=");
    unsigned slot = launches++ % 64;
    prices[slot].event = *event;
    prices[slot].price = (items + 64 * items / group) * (cost ? atoi(cost + 5) : 1);
    return status;
}

static cl_int times(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size) {
    for (unsigned age = 1; age <= 64 && name == CL_PROFILING_COMMAND_END && value; age++) {
        unsigned slot = (launches - age) % 64;
        if (prices[slot].event != event) continue;
        cl_int status = real.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, room, value, size);
        if (status == CL_SUCCESS) *(cl_ulong *)value += prices[slot].price;
        return status;
    }
    return real.clGetEventProfilingInfo(event, name, room, value, size);
}

void *clGetExtensionFunctionAddress(const char *name) {
    void *(*find)(const char *) = dlsym(dlopen("libpocl.so.2", RTLD_NOW), "clGetExtensionFunctionAddress");
    if (!real.clGetPlatformInfo) {
        cl_platform_id platform;
        ((clIcdGetPlatformIDsKHR_fn)find("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
        cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
        uintptr_t page = (uintptr_t)table & -getpagesize();
        if (mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE)) abort();
        real = *table;
        table->clEnqueueNDRangeKernel = launch;
        table->clGetEventProfilingInfo = times;
    }
    return find(name);
}
