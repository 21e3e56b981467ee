/* Launches 20 kernels on the mock driver, which take as many microseconds as the first argument says,
 * give or take the second. With a third it waits in one read at the end, and not after each.
 * ENDING names a way to go wrong after half of them. */
#include "setup.h"
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void go_wrong(const char *ending) {
    if (!strcmp(ending, "abort")) abort();
    if (!strcmp(ending, "status")) exit(7);
    if (!strcmp(ending, "kill")) raise(SIGKILL);
    if (!strcmp(ending, "_exit")) _exit(0);
    if (!strcmp(ending, "refused")) clEnqueueNDRangeKernel(NULL, kernel, 1, NULL, NULL, NULL, 0, NULL, NULL);
}

int main(int argc, char **argv) {
    static char host[64];
    set_up(0);
    if (getenv("KERNEL_NAME")) kernel = clCreateKernel(program, getenv("KERNEL_NAME"), NULL);
    size_t size = getenv("BUFFER_SIZE") ? (size_t)atol(getenv("BUFFER_SIZE")) : sizeof host;
    cl_mem buffer = clCreateBuffer(context, 0, size, NULL, NULL);
    for (int i = 0; i < 20; i++) {
        if (i == 10 && getenv("ENDING")) go_wrong(getenv("ENDING"));
        size_t items = 1000 * (atol(argv[1]) + (i % 2 ? 1 : -1) * atol(argv[2]));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
        if (argc < 4) OK(clFinish(queue));
    }
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
}
