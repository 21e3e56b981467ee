/* Runs whose true bounds are known on the mock driver, where a work-item takes a nanosecond.
 * The arguments are a case and its number. */
#include "setup.h"
#include "../../include/cltrace.h"

#include <time.h>

enum { MS = 1000000 };

#define CASE(name) if (!strcmp(argv[1], name))
#define REPEAT(times) for (int i = 0; i < (times); i++)
#define LAUNCH(queue, kernel, items, event)                                                        \
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){items}, NULL, 0, NULL, event))

static cl_kernel slow, quick;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void *kill_soon(void *unused) {
    usleep(300000);
    kill(getpid(), SIGKILL);
    return unused;
}

static void *work_apart(void *is_first) {
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    LAUNCH(own, is_first ? quick : slow, is_first ? 10 * MS : 30 * MS, NULL);
    OK(clFinish(own));
    return NULL;
}

int main(int argc, char **argv) {
    int number = argc > 2 ? atoi(argv[2]) : 0, values[256];
    set_up(0);
    const char *source = "kernel void slow() {} kernel void quick() {}";
    cl_program both = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(both, 0, NULL, NULL, NULL, NULL));
    slow = clCreateKernel(both, "slow", NULL), quick = clCreateKernel(both, "quick", NULL);
    cl_mem buffer = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
    pthread_t threads[64];
    long began = now();

    /* The wait is a clFinish, a wait for all events, or one for a marker. */
    CASE("long-among-short") REPEAT(4) {
        static cl_event events[301];
        cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        LAUNCH(loose, quick, 100, &events[0]);
        LAUNCH(loose, slow, 50 * MS, &events[150]);
        for (int at = 1; at <= 300; at++)
            if (at != 150) LAUNCH(loose, quick, 100, &events[at]);
        if (number == 0) OK(clFinish(loose));
        if (number == 1) OK(clWaitForEvents(301, events));
        if (number == 2) OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, events) || clWaitForEvents(1, events));
    }
    CASE("threads") {
        REPEAT(64) pthread_create(&threads[i], NULL, work_apart, i ? NULL : threads);
        REPEAT(64) pthread_join(threads[i], NULL);
        OK(clFinish(queue));
    }
    /* It is killed in a wait, while it polls, or in its own code. */
    CASE("hang") {
        cl_event event;
        cl_int status = CL_QUEUED;
        LAUNCH(queue, quick, 100, NULL);
        OK(clFinish(queue));
        LAUNCH(queue, slow, 1L << 40, &event);
        OK(clFlush(queue));
        pthread_create(threads, NULL, kill_soon, NULL);
        if (number == 0) clFinish(queue);
        while (number == 1 && !usleep(100)) clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL);
        pause();
    }
    /* Each step takes so many milliseconds on the host, and then 10 on the device. */
    CASE("steps") REPEAT(20) {
        cltrace_range_begin("step");
        usleep(1000 * number);
        cltrace_range_begin("enqueue");
        LAUNCH(queue, slow, 9 * MS, NULL);
        cltrace_range_end();
        cltrace_range_begin("collect");
        LAUNCH(queue, quick, MS, NULL);
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
        cltrace_range_end();
        cltrace_range_end();
    }
    CASE("ahead") {
        LAUNCH(queue, quick, 10 * MS, NULL);
        REPEAT(30) OK(clEnqueueNDRangeKernel(queue, slow, 1, NULL, &(size_t){MS}, &(size_t){4}, 0, NULL, NULL));
        OK(clFinish(queue));
    }
    /* With so many transfers for the same bytes. */
    CASE("reads") REPEAT(10) {
        LAUNCH(queue, slow, MS / 4, NULL);
        for (int at = 0, each = 200 / number; at < 200; at += each)
            OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * at, 4 * each, values + at, 0, NULL, NULL));
    }
    /* Launches of so many nanoseconds, which cost more to time than to make. */
    CASE("launches") REPEAT(20) {
        REPEAT(200) LAUNCH(queue, i % 4 ? quick : slow, i % 4 ? number / 2 : number * 5 / 2, NULL);
        OK(clFinish(queue));
        if (argc > 3) usleep(atoi(argv[3]));
    }
    printf("%ld\n", now() - began);
}
