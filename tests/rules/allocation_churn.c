#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_mem made[20];
    CASE("scratch") REPEAT(20) {
        made[i] = BUFFER(0, BYTES); /* fault: scratch */
        WRITE(queue, made[i], CL_TRUE, FREELY);
        if (!fixed) clReleaseMemObject(made[i]);
    }
    if (fixed) REPEAT(20) clReleaseMemObject(made[i]);
}
