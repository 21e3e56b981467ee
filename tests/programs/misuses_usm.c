/* On Intel's runtime: one mistake with USM, by its name, or none. */
#include "setup.h"

#define FIND(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name)

int main(int argc, char **argv) {
    static int host[1024];
    size_t count = 256;
    set_up(0);
    FIND(clDeviceMemAllocINTEL);
    FIND(clHostMemAllocINTEL);
    FIND(clMemBlockingFreeINTEL);
    FIND(clEnqueueMemcpyINTEL);
    FIND(clSetKernelArgMemPointerINTEL);
    cl_command_queue other = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    int *numbers = clDeviceMemAllocINTEL(context, device, NULL, 1024, 0, NULL);
    int *pinned = clHostMemAllocINTEL(context, NULL, 1024, 0, NULL);
    mark(1);
    OK(clSetKernelArgMemPointerINTEL(kernel, 1, numbers));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    if (strcmp(argv[1], "race")) OK(clFinish(queue));
    OK(clEnqueueMemcpyINTEL(other, CL_TRUE, pinned, numbers, 1024, 0, NULL, NULL)); /* race */
    OK(clFinish(queue));
    size_t size = strcmp(argv[1], "overrun") ? 1008 : 1024;
    clEnqueueMemcpyINTEL(queue, CL_TRUE, host, numbers + 4, size, 0, NULL, NULL); /* overrun */
    OK(clMemBlockingFreeINTEL(context, pinned));
    OK(clMemBlockingFreeINTEL(context, numbers));
    if (!strcmp(argv[1], "freed"))
        clEnqueueMemcpyINTEL(queue, CL_TRUE, host, numbers, 4, 0, NULL, NULL); /* freed */
}
