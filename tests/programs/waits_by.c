/* Waits for one command in the way that its argument names, and then ends at once. */
#include "setup.h"

static cl_event gate, filled;

static void wait_at_exit(void) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

int main(int argc, char **argv) {
    set_up(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    cl_event never = clCreateUserEvent(context, NULL);
    gate = clCreateUserEvent(context, NULL);
    if (!strcmp(argv[1], "exit-handler")) atexit(wait_at_exit);
    for (int i = 0; i < 200 && !strcmp(argv[1], "out-of-order"); i++)
        OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 4, 1, &never, NULL));
    OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 4, 1, &gate, &filled));
    if (!strcmp(argv[1], "exit-handler")) return 0;

    OK(clFlush(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    if (!strcmp(argv[1], "out-of-order")) OK(clWaitForEvents(1, &filled));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE && !strcmp(argv[1], "polling");)
        OK(clGetEventInfo(filled, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    _exit(0);
}
