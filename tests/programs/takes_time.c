/* Launches 20 kernels on the mock driver, which take as many microseconds as the first argument says,
 * give or take the second. With a third it waits in one read at the end, and not after each. */
#include "setup.h"

int main(int argc, char **argv) {
    static char host[64];
    set_up(0);
    if (getenv("KERNEL_NAME")) kernel = clCreateKernel(program, getenv("KERNEL_NAME"), NULL);
    cl_mem buffer = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
    for (int i = 0; i < 20; i++) {
        size_t items = 1000 * (atol(argv[1]) + (i % 2 ? 1 : -1) * atol(argv[2]));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
        if (argc < 4) OK(clFinish(queue));
    }
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
}
