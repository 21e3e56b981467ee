/* held_launches COUNT [backwards]: enqueues launches that each wait for a user event of their own, and
   then sets those. Launch N writes N. */
#include "setup.h"

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    size_t items = 16;
    set_up(0);
    int *out = clSVMAlloc(context, CL_MEM_READ_WRITE, items * sizeof *out, 0);
    cl_event *events = calloc(count, sizeof *events);
    OK(clEnqueueSVMMemFill(queue, out, &(int){0}, sizeof *out, items * sizeof *out, 0, NULL, NULL));
    OK(clSetKernelArgSVMPointer(kernel, 1, out));
    for (int i = 0; i < count; i++) {
        mark(i + 1);
        REQUIRE(events[i] = clCreateUserEvent(context, NULL));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 1, &events[i], NULL));
    }
    for (int i = 0; i < count; i++) {
        cl_event event = events[argc > 2 ? count - 1 - i : i];
        OK(clSetUserEventStatus(event, CL_COMPLETE));
        OK(clReleaseEvent(event));
    }
    OK(clFinish(queue));
}
