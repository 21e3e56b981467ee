/* A program worth tracing: it blurs an image twenty times, and reads it back after each pass.
 *
 *     cc -O2 -g examples/blur.c -o blur -lOpenCL
 *     cltrace run -- ./blur
 *
 * With an argument it clamps to one row too many, which `cltrace sanitize` finds.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1024, PASSES = 20 };

static const char *source =
    "kernel void blur(global const float *in, global float *out, int side) {\n"
    "    int x = get_global_id(0), y = get_global_id(1);\n"
    "    float sum = 0;\n"
    "    for (int dy = -1; dy <= 1; dy++)\n"
    "        for (int dx = -1; dx <= 1; dx++)\n"
    "            sum += in[clamp(y + dy, 0, LAST_ROW) * side + clamp(x + dx, 0, side - 1)];\n"
    "    out[y * side + x] = sum / 9;\n"
    "}\n";

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "blur: cannot %s: OpenCL error %d\n", what, status);
        exit(1);
    }
}

int main(int argc, char **argv) {
    (void)argv;
    const char *options = argc > 1 ? "-DLAST_ROW=side" : "-DLAST_ROW=side-1";
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "name the device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 1, &device, options, NULL, NULL), "build the kernel");
    cl_kernel kernel = clCreateKernel(program, "blur", &status);
    check(status, "create the kernel");

    static float image[SIDE][SIDE];
    image[SIDE / 2][SIDE / 2] = 1000;
    cl_mem buffers[2];
    for (int i = 0; i < 2; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof image, NULL, &status);
        check(status, "create a buffer");
    }
    check(clEnqueueWriteBuffer(queue, buffers[0], CL_FALSE, 0, sizeof image, image, 0, NULL, NULL),
          "write the image");
    for (int pass = 0; pass < PASSES; pass++) {
        cl_mem in = buffers[pass % 2], out = buffers[1 - pass % 2];
        size_t size[] = {SIDE, SIDE};
        clSetKernelArg(kernel, 0, sizeof in, &in);
        clSetKernelArg(kernel, 1, sizeof out, &out);
        clSetKernelArg(kernel, 2, sizeof(int), &(int){SIDE});
        check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL), "blur");
        check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof image, image, 0, NULL, NULL),
              "read the image");
    }
    printf("on %s, the brightest pixel is now %.3f\n", name, image[SIDE / 2][SIDE / 2]);

    clReleaseMemObject(buffers[0]);
    clReleaseMemObject(buffers[1]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
