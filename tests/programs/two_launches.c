/* Launches a kernel on each of two queues, with no order between them and one buffer for both.
 *
 *     two_launches SOURCE N N
 *
 * SOURCE has `first` and `second`, each of which takes the buffer and its N, and gets 16 x 4 work-items.
 * If it has no `second`, the whole buffer is read instead. */
#include "setup.h"

int main(int argc, char **argv) {
    static int host[1024];
    set_up(0);
    cl_command_queue queues[] = {queue, clCreateCommandQueue(context, device, 0, NULL)};
    cl_mem buffer = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, (const char **)&argv[1], NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    for (int i = 0; i < 2; i++) {
        if (i && !strstr(argv[1], "second")) {
            OK(clEnqueueReadBuffer(queues[i], buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
            break;
        }
        kernel = clCreateKernel(program, i ? "second" : "first", NULL);
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clSetKernelArg(kernel, 1, sizeof(int), &(int){atoi(argv[2 + i])}));
        OK(clEnqueueNDRangeKernel(queues[i], kernel, 2, NULL, (size_t[]){16, 4}, NULL, 0, NULL, NULL));
    }
    OK(clFinish(queues[0]));
    OK(clFinish(queues[1]));
}
