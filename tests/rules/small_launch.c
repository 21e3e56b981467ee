#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_kernel heavy = kernel_of("heavy", a, b);
    CASE("tiny") REPEAT(60) LAUNCH(queue, heavy, fixed ? ITEMS : 4, FREELY); /* fault: tiny */
    clFinish(queue);
}
