/* Prints which OpenCL functions it can find, in each way that programs look for them. */
#include "setup.h"

#include <dlfcn.h>

#pragma weak clGetPlatformIDs
#pragma weak clCreatePipe

int main(void) {
    printf("%d %d\n", &clGetPlatformIDs != NULL, &clCreatePipe != NULL);
    printf("%d\n", dlsym(RTLD_DEFAULT, "clGetPlatformIDs") == (void *)clGetPlatformIDs);
    printf("%d\n", dlsym(RTLD_NEXT, "clGetPlatformIDs") != NULL);
    printf("%d\n", dlsym(RTLD_DEFAULT, "clGetKernelSuggestedLocalWorkSize") != NULL);
}
