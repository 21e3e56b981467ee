#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("before a launch") REPEAT(20) {
        WRITE(queue, a, !fixed, FREELY); /* fault: before a launch */
        LAUNCH(queue, kernel, ITEMS, FREELY);
        READ(queue, b, CL_TRUE, FREELY);
    }
}
