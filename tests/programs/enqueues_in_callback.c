/* Enqueues from within an event's callback, where the tracer must release nothing. */
#include "setup.h"

static void on_complete(cl_event event, cl_int status, void *unused) {
    size_t global = 1;
    for (int i = 0; i < 40; i++) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
}

int main(void) {
    set_up(0);
    cl_event marker;
    OK(clEnqueueMarker(queue, &marker));
    OK(clSetEventCallback(marker, CL_COMPLETE, on_complete, NULL));
    OK(clReleaseEvent(marker));
    OK(clFinish(queue));
}
