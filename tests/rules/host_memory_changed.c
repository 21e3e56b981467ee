#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_event done;
    CASE("refilled") REPEAT(4) {
        host[0] = i;
        WRITE(queue, a, CL_FALSE, 0, NULL, &done); /* fault: refilled */
        LAUNCH(queue, kernel, ITEMS, FREELY);
        if (fixed) clWaitForEvents(1, &done);
    }
    CASE("polled") {
        WRITE(queue, a, CL_FALSE, 0, NULL, &done); /* fault: polled */
        clFlush(queue);
        for (status = fixed; status != CL_COMPLETE;)
            clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        host[0] = 1;
        WRITE(queue, b, CL_TRUE, FREELY);
    }
    CASE("unchanged") {
        WRITE(queue, a, CL_FALSE, FREELY); /* fault: unchanged */
        host[0] = !fixed;
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
    }
    /* It is a command that changes the memory, in the queue's order. */
    CASE("staged") REPEAT(4) {
        clEnqueueFillBuffer(queue, a, &i, sizeof i, 0, BYTES, FREELY);
        clEnqueueReadBuffer(queue, a, CL_FALSE, 0, BYTES, host, FREELY);
        WRITE(queue, b, CL_FALSE, FREELY);
        clFlush(queue);
        usleep(20000);
    }
    clFinish(queue);
}
