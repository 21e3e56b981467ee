#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    rebuild("typedef float real; typedef struct { int id; float3 place; } Body;\n"
            "kernel void k(global float *p, real x, double y, float3 v, Body body, float unused) {"
            "    *p = x + y + v.z + body.id; }");
    kernel = clCreateKernel(program, "k", NULL);
    struct { cl_int id; float place[3]; } tight = {1};
    struct { cl_int id; cl_float3 place; } padded = {1};
    clSetKernelArg(kernel, 5, 4, &(int){3});
    CASE("int") clSetKernelArg(kernel, 1, 4, fixed ? (void *)&(float){3} : &(int){3}); /* fault: int */
    CASE("negative") clSetKernelArg(kernel, 1, 4, &(cl_uint){fixed ? 0xFFC00000 : -1}); /* fault: negative */
    CASE("long") clSetKernelArg(kernel, 2, 8, &(cl_long){fixed ? 0 : 7}); /* fault: long */
    CASE("vector") clSetKernelArg(kernel, 3, 16, &(cl_int4){{0, 0, !fixed, 9}}); /* fault: vector */
    CASE("struct") clSetKernelArg(kernel, 4, fixed ? sizeof padded : sizeof tight, fixed ? (void *)&padded : &tight); /* fault: struct */
}
