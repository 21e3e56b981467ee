/* heat_slow.c, with every finding of `cltrace check` fixed. */
#include "heat.h"

int main(void) {
    begin();
    cl_mem table = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ease, ease, NULL);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof plate, plate, NULL);
    cl_mem out = clCreateBuffer(context, 0, sizeof plate, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "spread", NULL);
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < STEPS; step++) {
            set_arguments(kernel, in, table, out, round % 2 ? 50 : 0);
            CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL));
            cl_mem spare = in;
            in = out;
            out = spare;
        }
    }
    CHECK(clEnqueueReadBuffer(queue, in, CL_TRUE, 0, sizeof plate, plate, 0, NULL, NULL));
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseMemObject(in);
    clReleaseMemObject(out);
    clReleaseMemObject(table);
    end();
}
