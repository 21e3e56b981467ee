/* A program with common performance mistakes. docs/tutorial.md turns it into heat_fast.c. */
#include "heat.h"

int main(void) {
    begin();
    cl_mem table = clCreateBuffer(context, 0, sizeof ease, NULL, NULL);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof plate, plate, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
        cl_kernel kernel = clCreateKernel(program, "spread", NULL);
        for (int step = 0; step < STEPS; step++) {
            cl_mem out = clCreateBuffer(context, 0, sizeof plate, NULL, NULL);
            CHECK(clEnqueueWriteBuffer(queue, table, CL_TRUE, 0, sizeof ease, ease, 0, NULL, NULL));
            set_arguments(kernel, in, table, out, round % 2 ? 50 : 0);
            size_t group[] = {1, 1};
            CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, group, 0, NULL, NULL));
            CHECK(clFinish(queue));
            clReleaseMemObject(in);
            in = out;
        }
        clReleaseKernel(kernel);
        clReleaseProgram(program);
    }
    CHECK(clEnqueueReadBuffer(queue, in, CL_TRUE, 0, sizeof plate, plate, 0, NULL, NULL));
    clReleaseMemObject(in);
    end();
}
