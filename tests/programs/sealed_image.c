/* A kernel reads an image whose pixels are a buffer that the host has no access to. */
#include "setup.h"

int main(void) {
    const char *source = "kernel void look(read_only image1d_buffer_t in, global uint *out) {"
                         "    *out = read_imageui(in, 2).y; }";
    unsigned char bytes[64];
    for (int i = 0; i < 64; i++) bytes[i] = i;
    set_up(0);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "look", NULL));
    cl_mem_flags sealed = CL_MEM_HOST_NO_ACCESS | CL_MEM_COPY_HOST_PTR;
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 8};
    description.buffer = clCreateBuffer(context, sealed, sizeof bytes, bytes, NULL);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_mem in = clCreateImage(context, 0, &format, &description, NULL, NULL);
    cl_mem out = clCreateBuffer(context, 0, 4, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof in, &in));
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    cl_uint pixel;
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, 4, &pixel, 0, NULL, NULL));
    printf("%u\n", pixel);
}
