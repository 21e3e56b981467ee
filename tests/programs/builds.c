/* Builds a broken program, then a good one with the options in its argument, and launches that. */
#include "setup.h"

int main(int argc, char **argv) {
    const char *broken = "kernel void broken() { undeclared_thing; }";
    const char *parts[] = {
        "kernel void scale(global float *data, const float factor, ",
        "local int *scratch, int2 pair) { local int own[64]; own[get_local_id(0)] = pair.x;\n"
        "barrier(CLK_LOCAL_MEM_FENCE); data[0] = factor + own[pair.y]; }",
    };
    set_up(0);
    REQUIRE(clBuildProgram(clCreateProgramWithSource(context, 1, &broken, NULL, NULL), 0, NULL, NULL, NULL, NULL));
    cl_program good = clCreateProgramWithSource(context, 2, parts, NULL, NULL);
    OK(clBuildProgram(good, 0, NULL, argv[1], NULL, NULL));
    cl_kernel scale;
    OK(clCreateKernelsInProgram(good, 1, &scale, NULL));
    cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
    OK(clSetKernelArg(scale, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(scale, 2, 1024, NULL));
    OK(clSetKernelArg(scale, 3, sizeof(cl_int2), &(cl_int2){{-1, 2}}));
    for (float factor = 0.5; factor < 2; factor++) {
        OK(clSetKernelArg(scale, 1, sizeof factor, &factor));
        OK(clEnqueueNDRangeKernel(queue, scale, 1, (size_t[]){8}, (size_t[]){64}, (size_t[]){16}, 0, NULL, NULL));
    }
    cl_ulong local_memory;
    OK(clGetKernelWorkGroupInfo(scale, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_memory, &local_memory, NULL));
    printf("%lu\n", local_memory);
    OK(clFinish(queue));
}
