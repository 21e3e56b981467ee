#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_event gate = clCreateUserEvent(context, NULL), written;
    WRITE(second, a, CL_FALSE, 1, &gate, &written);
    LAUNCH(queue, kernel, ITEMS, 1, &written, NULL);
    if (fixed || !strcmp(chosen, "kernel")) {
        clSetUserEventStatus(gate, CL_COMPLETE);
        clFinish(queue);
    }
    CASE("running") {
        puts("waiting");
        fflush(stdout);
        clFinish(queue); /* fault: running */
    }
    pthread_create(&(pthread_t){0}, NULL, kill_soon, NULL);
    CASE("user event") clFinish(queue); /* fault: user event */
    CASE("kernel") if (!fixed) {
        LAUNCH(queue, kernel_of("spin", a, b), 1, FREELY);
        READ(queue, b, CL_TRUE, FREELY); /* fault: kernel */
    }
    pause();
}
