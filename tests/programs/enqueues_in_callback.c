/* Enqueues from within an event's callback: 40 launches, or as many as the argument says. */
#include "setup.h"

static void on_complete(cl_event event, cl_int status, void *count) {
    size_t global = 1;
    for (int i = 0; i < *(int *)count; i++) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
}

int main(int argc, char **argv) {
    static int count;
    count = argc > 1 ? atoi(argv[1]) : 40;
    set_up(0);
    cl_event marker;
    OK(clEnqueueMarker(queue, &marker));
    OK(clSetEventCallback(marker, CL_COMPLETE, on_complete, &count));
    OK(clReleaseEvent(marker));
    OK(clFinish(queue));
}
