/* On an out-of-order queue: a launch behind a user event, a barrier, a launch, and one that fails. */
#include "setup.h"

int main(void) {
    set_up(0);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem out = clCreateBuffer(context, 0, 64, NULL, NULL);
    mark(0);
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    cl_event gates[20];
    for (int i = 0; i < 20; i++) gates[i] = clCreateUserEvent(context, NULL);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 20, gates, NULL));
    OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){2}, NULL, 0, NULL, NULL));
    REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 0, NULL, &(size_t){3}, NULL, 1, gates, NULL));
    for (int i = 0; i < 20; i++) OK(clSetUserEventStatus(gates[i], CL_COMPLETE));
    OK(clFinish(queue));
}
