#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("between launches") REPEAT(20) {
        LAUNCH(queue, kernel, ITEMS, FREELY);
        if (fixed) READ(queue, b, CL_FALSE, FREELY);
        clFinish(queue); /* fault: between launches */
    }
    CASE("after a read") REPEAT(20) {
        READ(queue, b, !fixed, FREELY);
        clFinish(queue); /* fault: after a read */
    }
    CASE("two queues") REPEAT(20) {
        LAUNCH(queue, kernel, ITEMS, FREELY);
        clFinish(queue); /* fault: two queues */
        READ(fixed ? second : queue, b, CL_TRUE, FREELY);
    }
    cl_event events[20];
    CASE("throttle") REPEAT(20) {
        LAUNCH(queue, kernel, ITEMS, 0, NULL, &events[i]);
        if (i > 1) clWaitForEvents(1, &events[fixed ? i - 2 : i]); /* fault: throttle */
    }
    cl_command_queue timed = new_queue(CL_QUEUE_PROFILING_ENABLE);
    CASE("timing") REPEAT(20) {
        cl_event event;
        LAUNCH(timed, kernel, ITEMS, 0, NULL, &event);
        clWaitForEvents(1, &event); /* fault: timing */
        if (fixed) clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, host, NULL);
        clReleaseEvent(event);
    }
}
