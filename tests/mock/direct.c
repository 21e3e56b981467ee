/* Makes the mock driver export OpenCL's functions itself, without symbol versions, so that it serves
 * with no loader. None of these has more than nine parameters, and each is a word. */
#include "mock.h"

#define WORDS long a, long b, long c, long d, long e, long f, long g, long h, long i
#define DIRECT(name)                                                                               \
    EXPORT long direct_##name(WORDS) __asm__(#name);                                               \
    long direct_##name(WORDS) {                                                                    \
        return ((long (*)(WORDS))dispatch.name)(a, b, c, d, e, f, g, h, i);                        \
    }

DIRECT(clGetPlatformIDs)
DIRECT(clGetPlatformInfo)
DIRECT(clGetDeviceIDs)
DIRECT(clGetDeviceInfo)
DIRECT(clCreateContext)
DIRECT(clGetContextInfo)
DIRECT(clCreateCommandQueue)
DIRECT(clGetCommandQueueInfo)
DIRECT(clCreateProgramWithSource)
DIRECT(clBuildProgram)
DIRECT(clGetProgramInfo)
DIRECT(clGetProgramBuildInfo)
DIRECT(clCreateKernel)
DIRECT(clGetKernelInfo)
DIRECT(clEnqueueNDRangeKernel)
DIRECT(clFlush)
DIRECT(clFinish)
DIRECT(clGetEventInfo)
DIRECT(clGetEventProfilingInfo)
DIRECT(clRetainEvent)
DIRECT(clReleaseEvent)
