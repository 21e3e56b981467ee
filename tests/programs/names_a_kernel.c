/* On the mock driver: launches a kernel whose name and build options are its argument. */
#include "setup.h"

int main(int argc, char **argv) {
    set_up(0);
    OK(clBuildProgram(program, 0, NULL, argv[1], NULL, NULL));
    size_t global = 1;
    OK(clEnqueueNDRangeKernel(queue, clCreateKernel(program, argv[1], NULL), 1, NULL, &global, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
}
