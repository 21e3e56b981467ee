/* Builds the file that its first argument names, with the second as options, and launches `k`. */
#include "setup.h"

int main(int argc, char **argv) {
    static char text[1 << 20];
    const char *source = text;
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    REQUIRE(file && fread(text, 1, sizeof text - 1, file));
    set_up(0);
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, argv[2], NULL, NULL));
    cl_mem out = clCreateBuffer(context, 0, sizeof(int), NULL, NULL);
    REQUIRE(kernel = clCreateKernel(program, "k", NULL));
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    OK(clFinish(queue));
}
