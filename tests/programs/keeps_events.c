/* Makes as many events as its argument says, releases none, and exits with 7. */
#include "setup.h"

int main(int argc, char **argv) {
    set_up(0);
    cl_event event;
    for (int i = atoi(argv[1]); i > 0; i--)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, &event));
    OK(clFinish(queue));
    return 7;
}
