/* Launches as fast as it can, and never waits. On the mock driver each launch has ended by the next. */
#include "setup.h"

int main(void) {
    set_up(0);
    for (int i = 0; i < 100000; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    usleep(1000);
}
