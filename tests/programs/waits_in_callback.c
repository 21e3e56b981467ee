/* Leaves many commands pending, and then waits for them within an event's callback. */
#include "setup.h"

static void on_complete(cl_event event, cl_int status, void *unused) {
    OK(clFinish(queue));
}

int main(void) {
    set_up(0);
    for (int i = 0; i < 6000; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    cl_event marker;
    OK(clEnqueueMarker(queue, &marker));
    OK(clSetEventCallback(marker, CL_COMPLETE, on_complete, NULL));
    OK(clReleaseEvent(marker));
    OK(clFinish(queue));
}
