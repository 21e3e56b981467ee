#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    /* The mock driver takes a nanosecond for each work-item. */
    CASE("host work") REPEAT(5) {
        LAUNCH(queue, kernel, 100000000, FREELY); /* fault: host work */
        if (fixed) usleep(60000);
        clFinish(queue);
        if (!fixed) usleep(60000);
    }
}
