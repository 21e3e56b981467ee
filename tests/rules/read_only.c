#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_mem table = BUFFER(CL_MEM_READ_ONLY, BYTES);
    CASE("swapped") {
        kernel = fixed ? kernel_of("peek", table, a) : kernel_of("peek", a, table);
        LAUNCH(queue, kernel, ITEMS, FREELY); /* fault: swapped */
    }
    CASE("sub-buffer") {
        cl_mem part = clCreateSubBuffer(fixed ? b : table, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 256}, NULL);
        LAUNCH(queue, kernel_of("copy", a, part), 64, FREELY); /* fault: sub-buffer */
    }
    CASE("flag") {
        rebuild("kernel void k(global int *p, int counts) { if (counts > 0) atomic_inc(p); }");
        LAUNCH(queue, kernel_with("k", 2, MEM(table), INT(!fixed)), 1, FREELY); /* fault: flag */
    }
    CASE("conditional") {
        rebuild("kernel void k(global int *p) { if (*p == 12345) *p = 0; }");
        LAUNCH(queue, kernel_with("k", 1, MEM(*(fixed ? &a : &table))), 1, FREELY); /* fault: conditional */
    }
    clFinish(queue);
}
