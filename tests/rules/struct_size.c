#include "scene.h"

#define SEND(at, bytes) clEnqueueWriteBuffer(queue, a, CL_TRUE, at, bytes, host, FREELY)

int main(int argc, char **argv) {
    set_scene(argc, argv);
    rebuild("typedef struct { int id; float3 place; float mass; } Body;\n"
            "#define X get_global_id(0)\n"
            "kernel void masses(global const Body *in, global float *out) { out[X] = in[X].mass; }\n"
            "kernel void heights(global const float3 *in, global float *out) { out[X] = in[(int)out[X] & 1].z; }\n"
            "kernel void header(global const Body *in, global float *out) { out[X] = ((global float *)(in + 1))[X]; }");
    CASE("padding") {
        SEND(0, 64 * (fixed ? 48 : 20));
        LAUNCH(queue, kernel_of("masses", a, b), 64, FREELY); /* fault: padding */
    }
    CASE("triples") {
        cl_mem points = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 9 * (fixed ? 16 : 12), host, NULL);
        LAUNCH(queue, kernel_of("heights", points, b), 9, FREELY); /* fault: triples */
    }
    CASE("innocent") {
        /* In pieces, and then with updates of single fields. */
        SEND(0, 100), SEND(100, 380), SEND(0, 4), SEND(32, 4);
        LAUNCH(queue, kernel_of("masses", a, b), 10, FREELY);
        cl_mem message = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 48 + 40, host, NULL);
        LAUNCH(queue, kernel_of("header", message, b), 10, FREELY);
    }
    clFinish(queue);
}
