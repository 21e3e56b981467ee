#include "scene.h"

enum { HALF = ITEMS / 2 };

static cl_mem over(int first) {
    return clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES / 2, host + first, NULL);
}

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("one launch") {
        cl_mem in = over(0), out = over(fixed ? HALF : HALF - 1);
        LAUNCH(queue, kernel_of("copy", in, out), HALF, FREELY); /* fault: one launch */
    }
    CASE("copy") {
        cl_mem from = over(0), to = over(64);
        clEnqueueCopyBuffer(queue, from, to, 0, 0, fixed ? 256 : 260, FREELY); /* fault: copy */
    }
    CASE("stale") {
        cl_mem first = over(0), twin = over(0);
        LAUNCH(queue, kernel_of("copy", a, first), HALF, FREELY);
        if (fixed) clFinish(queue), clReleaseMemObject(first), twin = over(0);
        LAUNCH(queue, kernel_of("copy", twin, b), HALF, FREELY); /* fault: stale */
    }
    clFinish(queue);
}
