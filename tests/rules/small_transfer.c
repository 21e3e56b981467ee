#include "scene.h"

#define VALUE(at) sizeof(int) * (at), sizeof(int)

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_event event;
    LAUNCH(queue, kernel, ITEMS, FREELY);
    CASE("reads") REPEAT(60) clEnqueueReadBuffer(queue, b, !fixed, VALUE(i), host + i, FREELY); /* fault: reads */
    CASE("awaited") REPEAT(60) {
        clEnqueueWriteBuffer(queue, a, CL_FALSE, VALUE(i), host + i, 0, NULL, &event); /* fault: awaited */
        if (!fixed) clWaitForEvents(1, &event);
    }
    CASE("check") REPEAT(120) {
        LAUNCH(queue, kernel, 64, FREELY);
        if (!fixed || i % 10 == 0) clEnqueueReadBuffer(queue, b, CL_TRUE, VALUE(0), host, FREELY); /* fault: check */
    }
    CASE("echo") REPEAT(120) {
        clEnqueueWriteBuffer(queue, a, CL_TRUE, VALUE(0), host, FREELY);
        clEnqueueReadBuffer(queue, a, CL_TRUE, VALUE(0), host, FREELY);
    }
    clFinish(queue);
}
