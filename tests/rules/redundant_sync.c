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
    CASE("after a write") REPEAT(20) {
        WRITE(queue, a, CL_TRUE, FREELY);
        clFinish(queue); /* fault: after a write */
        READ(fixed ? second : queue, a, CL_TRUE, FREELY);
    }
    CASE("last call") {
        REPEAT(20) {
            LAUNCH(queue, kernel, ITEMS, FREELY);
            clFinish(queue); /* fault: last call */
        }
        clFinish(queue);
        READ(fixed ? second : queue, b, CL_TRUE, FREELY);
    }
    CASE("one of two queues") REPEAT(20) {
        LAUNCH(queue, kernel, ITEMS, FREELY);
        if (!fixed) READ(queue, b, CL_TRUE, FREELY);
        for (int j = 0; j < 2; j++) clFinish(j ? second : queue); /* fault: one of two queues */
        READ(second, b, CL_TRUE, FREELY);
    }
    cl_event events[20];
    CASE("after a poll") REPEAT(20) {
        READ(queue, b, !fixed, 0, NULL, &events[i]);
        clFlush(queue);
        for (cl_int state = CL_QUEUED; state != CL_COMPLETE; usleep(100))
            clGetEventInfo(events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        clWaitForEvents(1, &events[i]); /* fault: after a poll */
    }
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
