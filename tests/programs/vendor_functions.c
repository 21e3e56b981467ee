/* Calls functions of AMD's and of Intel's that are not in the registry. */
#include "setup.h"

#define FUNCTION(result, name, ...)                                                                \
    result (*name)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(platform, #name)
#define EVENTS cl_uint, const cl_event *, cl_event *

int main(void) {
    set_up(0);
    FUNCTION(cl_int, clEnqueueCopyBufferP2PAMD, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, EVENTS);
    FUNCTION(void *, clCreatePerfCounterAMD, cl_device_id, cl_ulong *, cl_int *);
    FUNCTION(cl_int, clEnqueueNDCountKernelINTEL, cl_command_queue, cl_kernel, cl_uint, size_t *, size_t *, size_t *, EVENTS);
    FUNCTION(cl_command_queue, clCreatePerfCountersCommandQueueINTEL, cl_context, cl_device_id, cl_ulong, cl_uint, cl_int *);
    FUNCTION(cl_int, clGetDeviceFunctionPointerINTEL, cl_device_id, cl_program, const char *, cl_ulong *);
    cl_mem from = clCreateBuffer(context, 0, 4096, NULL, NULL), to = clCreateBuffer(context, 0, 4096, NULL, NULL);
    cl_ulong address;
    REQUIRE(!clCreatePerfCountersCommandQueueINTEL(context, device, 0, 0, NULL));
    REQUIRE(queue = clCreatePerfCountersCommandQueueINTEL(context, device, CL_QUEUE_PROFILING_ENABLE, 0, NULL));
    OK(clEnqueueCopyBufferP2PAMD(queue, from, to, 16, 32, 1000, 0, NULL, NULL));
    OK(clEnqueueNDCountKernelINTEL(queue, kernel, 1, NULL, &(size_t){5}, &(size_t){64}, 0, NULL, NULL));
    REQUIRE(clCreatePerfCounterAMD(device, (cl_ulong[]){0}, NULL));
    OK(clGetDeviceFunctionPointerINTEL(device, program, "helper", &address));
    OK(clFinish(queue));
}
