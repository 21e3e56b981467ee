/* Launches a kernel with 1 KiB of local memory as an argument, and then a clone of it. */
#include "setup.h"

int main(void) {
    const char *source = "kernel void shares(local int *scratch) { scratch[0] = 1; }";
    set_up(0);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "shares", NULL));
    OK(clSetKernelArg(kernel, 0, 1024, NULL));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    OK(clEnqueueTask(queue, clCloneKernel(kernel, NULL), 0, NULL, NULL));
    OK(clFinish(queue));
}
