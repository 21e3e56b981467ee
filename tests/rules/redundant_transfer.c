#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("same bytes") REPEAT(4) {
        host[ITEMS - 1] = fixed ? i : 0;
        WRITE(queue, a, CL_FALSE, FREELY); /* fault: same bytes */
        LAUNCH(queue, kernel, ITEMS, FREELY);
        clFinish(queue);
    }
    CASE("overwritten") REPEAT(4) {
        WRITE(queue, fixed ? b : a, CL_TRUE, FREELY); /* fault: overwritten */
        LAUNCH(queue, kernel, ITEMS, FREELY);
    }
    CASE("option") {
        const char *source = "kernel void k(global int *p) { int x = p[0]; USE(p[0]); }";
        cl_program own = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        OK(clBuildProgram(own, 0, NULL, "-DUSE(x)=x=1", NULL, NULL));
        cl_kernel user = clCreateKernel(own, "k", NULL);
        clSetKernelArg(user, 0, sizeof a, &a);
        REPEAT(2 - fixed) {
            WRITE(queue, a, CL_TRUE, FREELY); /* fault: option */
            LAUNCH(queue, user, 1, FREELY);
        }
    }
    CASE("round trip") {
        clEnqueueReadBuffer(queue, a, CL_TRUE, 0, BYTES, host, FREELY);
        host[0] += fixed;
        WRITE(queue, a, CL_TRUE, FREELY); /* fault: round trip */
    }
    CASE("image") {
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 64};
        cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL, NULL);
        REPEAT(3) {
            /* Each row has 256 values, and as many of padding. */
            host[63 * 512 + (fixed ? 255 : -1)] = i;
            clEnqueueWriteImage(queue, image, 1, (size_t[3]){0}, (size_t[]){64, 64, 1}, 2048, 0, host, FREELY); /* fault: image */
        }
    }
    clFinish(queue);
}
