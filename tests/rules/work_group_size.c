#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    size_t global = ITEMS, local = fixed ? 64 : 1, all = fixed ? 64 : 4096, prime = fixed ? ITEMS : 65521;
    CASE("one") clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, FREELY); /* fault: one */
    CASE("few") clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){4096}, &all, FREELY); /* fault: few */
    CASE("prime") LAUNCH(queue, kernel, prime, FREELY); /* fault: prime */
    clFinish(queue);
}
