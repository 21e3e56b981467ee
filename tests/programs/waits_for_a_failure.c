/* Waits for the third of three commands, and not for its queue. */
#include "setup.h"

int main(int argc, char **argv) {
    cl_event event;
    size_t global = 100;
    set_up(atoi(argv[1]));
    for (int i = 0; i < 3; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event));
    REQUIRE(clWaitForEvents(1, &event) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}
