/* Enqueues about COUNT commands on the mock driver, in the ways that are hardest on a reader, while
 * only a few objects are alive at any time.
 *
 *     many_commands COUNT [never-catch-up]
 */
#include "setup.h"

static cl_command_queue idle;

/* A wait for another queue orders nothing, and has the tracer read the times that it has put off. */
static void let_the_tracer_catch_up(void) {
    static long commands;
    if (++commands % 1000 == 0 && idle) OK(clFinish(idle));
}

static void launch(cl_command_queue on, cl_mem out, cl_event *after, cl_event *event) {
    let_the_tracer_catch_up();
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){1}, NULL, !!after, after, event));
}

int main(int argc, char **argv) {
    static char host[64];
    long each = atol(argv[1]) / 4;
    set_up(0);
    mark(0);
    if (argc < 3) idle = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue loose =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem large = clCreateBuffer(context, 0, each + 1, NULL, NULL);

    /* Each to a part of its own, and never a wait. */
    for (long i = 0; i < each; i++) {
        OK(clEnqueueWriteBuffer(queue, large, 0, i, 1, host, 0, NULL, NULL));
        let_the_tracer_catch_up();
    }
    OK(clFinish(queue));

    /* One chain of events, through both queues. */
    cl_event last, next;
    launch(queue, large, NULL, &last);
    for (long i = 0; i < each; i++) {
        launch(i % 3 ? loose : queue, large, &last, &next);
        OK(clReleaseEvent(last));
        last = next;
    }
    OK(clWaitForEvents(1, &last));
    OK(clReleaseEvent(last));

    /* No order at all, and a new buffer for each. */
    for (long i = 0; i < each; i++) {
        cl_mem fresh = clCreateBuffer(context, 0, 64, NULL, NULL);
        launch(loose, fresh, NULL, NULL);
        OK(clReleaseMemObject(fresh));
    }
    OK(clFinish(loose));

    /* A race, over and over. */
    for (long i = 0; i < each; i++) launch(i % 2 ? loose : queue, large, NULL, NULL);
    OK(clFinish(loose));
    OK(clFinish(queue));
}
