/* Makes a new kernel for each launch, and builds the program anew with twice the local memory before the
 * third. */
#include "setup.h"

int main(void) {
    const char *source = "kernel void k(global int *out) { local int cells[N]; cells[get_local_id(0)] = 1;"
                         "barrier(CLK_LOCAL_MEM_FENCE); *out = cells[*out & 7]; }";
    set_up(0);
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    for (int i = 0; i < 4; i++) {
        if (i % 2 == 0) OK(clBuildProgram(program, 0, NULL, i ? "-DN=512" : "-DN=256", NULL, NULL));
        REQUIRE(kernel = clCreateKernel(program, "k", NULL));
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
        OK(clFinish(queue));
        OK(clReleaseKernel(kernel));
    }
    return 0;
}
