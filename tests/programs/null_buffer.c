/* Launches with a null buffer and with 8 bytes of local memory, which are set in the same way. */
#include "setup.h"

int main(void) {
    const char *source = "kernel void two(global int *unused, local long *one) { *one = 1; }";
    set_up(0);
    cl_program own = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(own, 0, NULL, NULL, NULL, NULL));
    cl_kernel two = clCreateKernel(own, "two", NULL);
    OK(clSetKernelArg(two, 0, sizeof(cl_mem), NULL));
    OK(clSetKernelArg(two, 1, sizeof(cl_long), NULL));
    OK(clEnqueueNDRangeKernel(queue, two, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
}
