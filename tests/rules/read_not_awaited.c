#include "scene.h"

static void CL_CALLBACK arrived(cl_event event, cl_int status, void *flag) {
    *(volatile int *)flag = 1;
}

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_event earlier, done;
    CASE("no wait") READ(queue, a, fixed, FREELY); /* fault: no wait */
    CASE("other event") {
        LAUNCH(queue, kernel, ITEMS, 0, NULL, &earlier);
        READ(queue, b, CL_FALSE, 0, NULL, &done); /* fault: other event */
        clWaitForEvents(1, fixed ? &done : &earlier);
    }
    CASE("other queue") {
        REPEAT(5000) clEnqueueReadBuffer(queue, a, CL_FALSE, 0, 4, host + i, FREELY); /* fault: other queue */
        clFinish(fixed ? queue : second);
    }
    CASE("callback") {
        static volatile int has_arrived;
        READ(queue, a, CL_FALSE, 0, NULL, &done); /* fault: callback */
        clFlush(queue);
        if (fixed) clSetEventCallback(done, CL_COMPLETE, arrived, (void *)&has_arrived);
        while (fixed && !has_arrived) usleep(100);
    }
}
