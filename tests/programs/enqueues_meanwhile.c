/* Enqueues while a kernel of 50 ms runs, three times over, and prints the longest such call in microseconds. */
#include "setup.h"

#include <time.h>

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000ll + time.tv_nsec / 1000;
}

int main(void) {
    long long longest = 0;
    size_t size = 50000000;
    set_up(0);
    for (int round = 0; round < 3; round++) {
        cl_event last;
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
        usleep(5000);
        long long start = now();
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, &last));
        if (now() - start > longest) longest = now() - start;
        OK(round ? clWaitForEvents(1, &last) : clFinish(queue));
        OK(clReleaseEvent(last));
    }
    printf("%lld\n", longest);
    return 0;
}
