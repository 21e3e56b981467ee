#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    const char *source =
        "kernel void twice(read_only image2d_t in, write_only image2d_t out, int width, global int *flag) {"
        "    int2 at = (int2)(get_global_id(0), 0); if (get_global_id(0) >= width) return;"
        "    write_imagef(out, at, read_imagef(in, at) * 2); }\n"
        "kernel void maybe(read_only image2d_t in, write_only image2d_t out, int width, global int *flag) {"
        "    write_imagef(out, (int2)0, *flag ? read_imagef(in, (int2)0) : 0); }\n"
        "kernel void sized(read_only image2d_t in, write_only image2d_t out, int width, global int *flag) {"
        "    write_imagef(out, (int2)0, get_image_width(in)); }";
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 32, 32};
    cl_mem image = clCreateImage(context, 0, &format, &shape, NULL, NULL);
    cl_mem spare = clCreateImage(context, 0, &format, &shape, NULL, NULL);
    rebuild(source);
    CASE("same") {
        kernel = kernel_with("twice", 4, MEM(image), MEM(*(fixed ? &spare : &image)), INT(32), MEM(a));
        LAUNCH(queue, kernel, 32, FREELY); /* fault: same */
    }
    CASE("no work") {
        kernel = kernel_with("twice", 4, MEM(image), MEM(image), INT(!fixed), MEM(a));
        LAUNCH(queue, kernel, 32, FREELY); /* fault: no work */
    }
    CASE("conditional") {
        kernel = kernel_with(fixed ? "sized" : "maybe", 4, MEM(image), MEM(image), INT(32), MEM(a));
        LAUNCH(queue, kernel, 1, FREELY); /* fault: conditional */
    }
    clFinish(queue);
}
