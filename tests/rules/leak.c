#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("buffers") REPEAT(3) {
        cl_mem made = BUFFER(0, 1000 * (i + 1)); /* fault: buffers */
        if (fixed) clReleaseMemObject(made);
    }
    CASE("event") {
        cl_event event;
        READ(queue, a, CL_TRUE, 0, NULL, &event); /* fault: event */
        clRetainEvent(event);
        REPEAT(1 + fixed) clReleaseEvent(event);
    }
    CASE("shared") {
        void *shared = clSVMAlloc(context, 0, 512, 0); /* fault: shared */
        if (fixed) clSVMFree(context, shared);
    }
    clReleaseContext(context);
    clReleaseProgram(program);
    clReleaseKernel(kernel);
    clReleaseMemObject(a);
    clReleaseMemObject(b);
    clReleaseCommandQueue(queue);
    clReleaseCommandQueue(second);
}
