/* A run with much that a report could get wrong: a dozen threads that do the same, a long wait list, a map,
 * slow host code, linked programs, many errors, and at last clFlush, in which the mock can crash. */
#include "../../include/cltrace.h"
#include "setup.h"

enum { THREADS = 12, EVENTS = 25 };
static cl_command_queue queues[THREADS];

static void launch(cl_command_queue on, cl_kernel which, size_t items, cl_event *done) {
    OK(clEnqueueNDRangeKernel(on, which, 1, NULL, &items, NULL, 0, NULL, done));
}

static cl_kernel linked(const char *source, const char *name) {
    cl_program unit = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clCompileProgram(unit, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    return clCreateKernel(clLinkProgram(context, 0, NULL, NULL, 1, &unit, NULL, NULL, NULL), name, NULL);
}

static void *work(void *own) {
    cl_command_queue *mine = own;
    usleep(10 * (queues + THREADS - mine));
    launch(*mine, kernel, 5000000, NULL);
    OK(clFinish(*mine)); /* finish */
    return NULL;
}

int main(void) {
    set_up(0);
    cl_mem out = clCreateBuffer(context, 0, 1 << 26, NULL, NULL);
    mark(0);
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    launch(queue, linked("kernel void one(void) {}", "one"), 1, NULL);
    launch(queue, linked("// two comes later\nkernel void two(void);\nkernel void\ntwo(void) { /* here */ }", "two"), 1, NULL);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) queues[i] = clCreateCommandQueue(context, device, 0, NULL);
    for (int i = 0; i < THREADS; i++) pthread_create(threads + i, NULL, work, queues + i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    cl_event events[EVENTS];
    for (int i = 0; i < EVENTS; i++) launch(queues[i == 20 ? 0 : 1], kernel, i == 20 ? 2000000 : 10, events + i);
    OK(clWaitForEvents(EVENTS, events));
    void *mapped = clEnqueueMapBuffer(queue, out, CL_TRUE, CL_MAP_READ, 0, 4096, 0, NULL, NULL, NULL);
    OK(clEnqueueUnmapMemObject(queue, out, mapped, 0, NULL, NULL));

    for (int i = 0; i < 12; i++) {
        cltrace_range_begin("step");
        launch(queue, kernel, 1000, NULL);
        OK(clFinish(queue)); /* before the host's work */
        usleep(2000);
        OK(clFinish(queue)); /* after the host's work */
        cltrace_range_end();
    }
    clSetKernelArg(NULL, 0, 0, NULL);
    clRetainKernel(NULL);
    clRetainEvent(NULL);
    clRetainProgram(NULL);
    clFinish(NULL);
    clFinish(NULL);
    clFlush(queue);
}
