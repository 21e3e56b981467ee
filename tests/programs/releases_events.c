/* Gives up the last reference to each launch's event. */
#include "setup.h"

int main(void) {
    set_up(0);
    for (size_t global = 1; global <= 20; global++) {
        cl_event event;
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event));
        OK(clFinish(queue));
        OK(clReleaseEvent(event));
    }
}
