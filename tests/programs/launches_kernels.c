/* Makes a program from "source", "binary" or "il". Then launches each further argument's kernel:
 * NAME,GLOBAL,LOCAL[,TIMES]. */
#include "setup.h"

int main(int argc, char **argv) {
    const char *code = "code";
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    if (argc == 1) return 0;
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    if (!strcmp(argv[1], "source")) program = clCreateProgramWithSource(context, 1, &code, NULL, NULL);
    else if (!strcmp(argv[1], "il")) program = clCreateProgramWithIL(context, code, 4, NULL);
    else program = clCreateProgramWithBinary(context, 1, &device, &(size_t){4}, (void *)&code, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    for (int i = 2; i < argc; i++) {
        char name[64];
        size_t global, local, times = 1;
        REQUIRE(sscanf(argv[i], "%63[^,],%zu,%zu,%zu", name, &global, &local, &times) >= 3);
        REQUIRE(kernel = clCreateKernel(program, name, NULL));
        while (times--) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL, NULL));
        OK(clReleaseKernel(kernel));
    }
    OK(clFinish(queue));
}
