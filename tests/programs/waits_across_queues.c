/* On the mock driver: waits for the event of a short launch, while a long transfer that it has no
 * need for runs on another queue, and then for that queue. */
#include "setup.h"

int main(void) {
    set_up(0);
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, 300000000, NULL, NULL);
    cl_event launched;
    size_t global = 100000000;
    OK(clEnqueueReadBuffer(other, buffer, CL_FALSE, 0, 300000000, &global, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &launched));
    OK(clWaitForEvents(1, &launched));
    OK(clFinish(other));
}
