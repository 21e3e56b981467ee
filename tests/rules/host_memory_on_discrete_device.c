#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_mem table = BUFFER(fixed ? 0 : CL_MEM_ALLOC_HOST_PTR, BYTES); /* fault: table */
    cl_kernel reader = kernel_of("copy", table, b);
    WRITE(queue, table, CL_TRUE, FREELY);
    CASE("table") REPEAT(10) LAUNCH(queue, reader, ITEMS, FREELY);
    clFinish(queue);
}
