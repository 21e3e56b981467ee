/* A library that defines two OpenCL functions itself, and passes them on to the next. */
#include "setup.h"

#include <dlfcn.h>

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *list, cl_uint *count) {
    __typeof__(clGetPlatformIDs) *next = dlsym(RTLD_NEXT, "clGetPlatformIDs");
    puts("shim");
    return next(room, list, count);
}

cl_int clGetPlatformInfo(cl_platform_id of, cl_uint name, size_t room, void *out, size_t *length) {
    __typeof__(clGetPlatformInfo) *next = dlsym(RTLD_NEXT, "clGetPlatformInfo");
    return next(of, name, room, out, length);
}
