/* A launch-bound loop. Each step has eight launches and a blocking read, and retains its queue around
 * each launch. It prints the nanoseconds that the loop took.
 *
 *     paces STEPS WORK_ITEMS [events] [never-waits] [mixed]
 *
 * With "events" it takes an event for each launch. With "mixed" there is also a kernel whose size
 * grows, a long one, a rare one, and one that begins late.
 */
#include "setup.h"

#include <time.h>

static int has_events;

static int is_among(const char *word, char **argv) {
    return *argv && (!strcmp(*argv, word) || is_among(word, argv + 1));
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ll + time.tv_nsec;
}

static void launch(cl_kernel which, size_t size) {
    cl_event event;
    OK(clRetainCommandQueue(queue));
    OK(clEnqueueNDRangeKernel(queue, which, 1, NULL, &size, NULL, 0, NULL, has_events ? &event : NULL));
    if (has_events) OK(clReleaseEvent(event));
    OK(clReleaseCommandQueue(queue));
}

int main(int argc, char **argv) {
    const char *source = "kernel void tiny() {} kernel void growing() {} kernel void slow() {}"
                         "kernel void rare() {} kernel void late() {}";
    int steps = atoi(argv[1]), size = atoi(argv[2]), word;
    int waits = !is_among("never-waits", argv), is_mixed = is_among("mixed", argv);
    has_events = is_among("events", argv);
    set_up(0);
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel tiny = clCreateKernel(program, "tiny", NULL), growing = clCreateKernel(program, "growing", NULL),
              slow = clCreateKernel(program, "slow", NULL), rare = clCreateKernel(program, "rare", NULL),
              late = clCreateKernel(program, "late", NULL);
    cl_mem buffer = clCreateBuffer(context, 0, sizeof word, NULL, NULL);

    long long start = now();
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < 8; i++) launch(tiny, size + size / 16 * i);
        if (is_mixed) {
            launch(growing, 1000 + 2000ll * step / steps);
            if (step % 100 == 50) launch(slow, 1000000 + step);
            if (step % 125 == 7) launch(rare, 2048 + step % 1000);
            if (step >= steps - 10) launch(late, 1500);
        }
        if (waits) OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL));
    }
    OK(clFinish(queue));
    printf("%lld\n", now() - start);
    return 0;
}
