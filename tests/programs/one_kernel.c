/* one_kernel FILE ITEMS GROUP [OPTIONS]: launches kernel `k` of a file, whose two arguments are buffers of
 * 16 floats for each work-item. The first holds 1, 1.25, 1.5 and so on, and the second zeros. */
#include "setup.h"

int main(int argc, char **argv) {
    static char text[1 << 20];
    FILE *file = fopen(argv[1], "r");
    REQUIRE(argc > 3 && file && fread(text, 1, sizeof text - 1, file));
    size_t items = atol(argv[2]), group = atol(argv[3]), count = 16 * items;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, argv[4], NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "k", NULL));

    float *host = calloc(count, sizeof *host);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *host, host, NULL);
    for (size_t i = 0; i < count; i++) host[i] = 1 + 0.25f * i;
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *host, host, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof in, &in));
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    OK(clFinish(queue));
}
