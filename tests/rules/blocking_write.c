#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("before a launch") REPEAT(20) {
        WRITE(queue, a, !fixed, FREELY); /* fault: before a launch */
        LAUNCH(queue, kernel, ITEMS, FREELY);
        READ(queue, b, CL_TRUE, FREELY);
    }
    CASE("another queue") {
        cl_mem c = BUFFER(0, BYTES);
        REPEAT(20) {
            WRITE(queue, a, CL_TRUE, FREELY); /* fault: another queue */
            LAUNCH(queue, kernel, ITEMS, FREELY);
        }
        READ(fixed ? second : queue, c, CL_TRUE, FREELY);
        clFinish(queue);
    }
}
