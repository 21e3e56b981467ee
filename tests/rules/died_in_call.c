#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("kernel") {
        cl_kernel first = kernel_of("peek", a, b), last = kernel_of(fixed ? "heavy" : "wild", a, b);
        cl_event gate = clCreateUserEvent(context, NULL);
        LAUNCH(queue, first, ITEMS, FREELY);
        clFinish(queue);
        /* The heavy kernels keep the wild one back until the host is waiting. */
        cl_kernel slow = kernel_of("heavy", a, b);
        LAUNCH(queue, slow, ITEMS, 1, &gate, NULL);
        REPEAT(100) LAUNCH(queue, slow, ITEMS, FREELY);
        LAUNCH(queue, last, 1, FREELY);
        clSetUserEventStatus(gate, CL_COMPLETE);
        clFinish(queue); /* fault: kernel */
        /* A crash of the application's own. */
        *(volatile int *)0 = 0;
    }
    /* The mock's kernels do not run, so the host crashes in their place. */
    CASE("outside a call") {
        const char *names[] = {"copy", "peek", "heavy", "murky", "wild", "copy"};
        for (int at = 0; at < 6; at++) {
            cl_kernel next = kernel_of(names[at], a, b);
            REPEAT(at == 4 ? 1 : 300) LAUNCH(queue, next, ITEMS, FREELY); /* fault: outside a call */
        }
        if (fixed) clFinish(queue);
        *(volatile int *)0 = 0;
    }
}
