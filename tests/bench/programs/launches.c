/* Times launches of an empty kernel, with a clFinish after each BATCH of them. With "events" it
 * profiles itself: it takes an event for each launch, and reads the four times after the wait.
 *
 *     launches COUNT BATCH [events]
 */
#include "setup.h"

static void run_batch(cl_command_queue queue, cl_kernel kernel, int batch, cl_event *events) {
    for (int i = 0; i < batch; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL,
                                  events ? &events[i] : NULL));
    OK(clFinish(queue));
    for (int i = 0; events && i < batch; i++) {
        cl_ulong time;
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++)
            OK(clGetEventProfilingInfo(events[i], name, sizeof time, &time, NULL));
        OK(clReleaseEvent(events[i]));
    }
}

int main(int argc, char **argv) {
    int batch = atoi(argv[2]), batches = atoi(argv[1]) / batch;
    cl_event *events = argc > 3 ? malloc(batch * sizeof *events) : NULL;
    set_up();
    cl_command_queue queue =
        clCreateCommandQueue(context, device, events ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    OK(clSetKernelArg(kernel, 0, sizeof batch, &batch));
    /* A driver may finish compiling at the first launch. */
    run_batch(queue, kernel, 1, events);

    double start = now();
    for (int i = 0; i < batches; i++) run_batch(queue, kernel, batch, events);
    report((now() - start) / batches / batch);
}
