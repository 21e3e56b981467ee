/* On the mock driver: two queues of one device run 30 ms each at once, the second device runs 10 ms,
 * and after a pause of 100 ms the first reads for 5 ms. */
#include "setup.h"

static void launch(cl_command_queue on, size_t nanoseconds) {
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &nanoseconds, NULL, 0, NULL, NULL));
}

int main(void) {
    set_up(0);
    cl_platform_id both[2];
    cl_device_id other;
    OK(clGetPlatformIDs(2, both, NULL));
    OK(clGetDeviceIDs(both[1], CL_DEVICE_TYPE_ALL, 1, &other, NULL));
    cl_command_queue twin = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue far = clCreateCommandQueue(context, other, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, 5000000, NULL, NULL);
    launch(queue, 30000000);
    launch(twin, 30000000);
    launch(far, 10000000);
    OK(clFinish(twin));
    OK(clFinish(far));
    usleep(100000);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 5000000, &buffer, 0, NULL, NULL));
}
