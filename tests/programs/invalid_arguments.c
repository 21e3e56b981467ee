/* Passes wild pointers and absurd sizes, which the mock driver refuses without looking. */
#include "setup.h"

#include <stdint.h>
#include <sys/mman.h>

int main(void) {
    set_up(0);
    char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(page, 'x', 8192);
    OK(clSetKernelArg(kernel, 0, 4, page + 4096));
    mprotect(page + 4096, 4096, PROT_NONE);
    void *wild = (void *)8, *edge = page + 4088;
    int *small = malloc(sizeof *small);
    cl_event event;
    cl_int status;
    OK(clEnqueueMarker(queue, &event));

    printf("%d\n", clSetKernelArg(kernel, 0, SIZE_MAX, small));
    printf("%d\n", clSetKernelArg(kernel, 0, (size_t)1 << 40, small));
    printf("%d\n", clSetKernelArg(kernel, 0, 64, small));
    printf("%d\n", clSetKernelArg(kernel, 0, 64, edge));
    printf("%d\n", clSetKernelArg(NULL, 0, 4, wild));
    printf("%d\n", clWaitForEvents(UINT32_MAX, &event));
    printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, UINT32_MAX, wild, edge, NULL, 5, wild, wild));
    printf("%d\n", clGetPlatformIDs(0, NULL, NULL));
    printf("%d\n", clGetDeviceInfo(device, 0, SIZE_MAX, wild, wild));
    clCreateProgramWithSource(context, UINT32_MAX, edge, wild, &status);
    printf("%d\n", status);
    clCreateProgramWithSource(context, 3, (const char *[]){NULL, wild, edge}, NULL, &status);
    printf("%d\n", status);
    clCreateCommandQueueWithProperties(NULL, device, edge, &status);
    printf("%d\n", status);
    free(small);
}
