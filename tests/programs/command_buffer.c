/* Records a kernel into a command buffer and runs it twice. Its calls have one signature in every
 * revision of the extension. */
#include "setup.h"

#define FIND(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name)

int main(void) {
    set_up(0);
    FIND(clCreateCommandBufferKHR);
    FIND(clCommandNDRangeKernelKHR);
    FIND(clFinalizeCommandBufferKHR);
    FIND(clEnqueueCommandBufferKHR);
    int result = 0;
    cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
    mark(9);
    OK(clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
    cl_command_buffer_khr commands = clCreateCommandBufferKHR(1, &queue, NULL, NULL);
    size_t global = 16;
    OK(clCommandNDRangeKernelKHR(commands, NULL, NULL, kernel, 1, NULL, &global, NULL, 0, NULL, NULL, NULL));
    OK(clFinalizeCommandBufferKHR(commands));
    for (int i = 0; i < 2; i++) {
        OK(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, NULL));
        OK(clFinish(queue));
    }
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    printf("%d\n", result);
}
