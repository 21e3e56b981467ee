/* Shades a hill by how much its slopes face the light. One pixel comes out wrong, and
 * docs/debugging.md finds out why. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 480 };

static const char *source =
    "#define AT(x, y) height[clamp(y, 0, rows - 1) * columns + clamp(x, 0, columns - 1)]\n"
    "typedef struct { float2 direction; float ambient; } Light;\n"
    "\n"
    "float facing(float2 slope, Light light) {\n"
    "    float steepness = length(slope);\n"
    "    float2 uphill = slope / steepness;\n"
    "    return dot(uphill, light.direction);\n"
    "}\n"
    "\n"
    "kernel void relief(global const float *height, global float *shade, Light light) {\n"
    "    int x = get_global_id(0), columns = get_global_size(0);\n"
    "    int y = get_global_id(1), rows = get_global_size(1);\n"
    "    float2 slope = (float2)(AT(x + 1, y) - AT(x - 1, y), AT(x, y + 1) - AT(x, y - 1));\n"
    "    float lit = light.ambient;\n"
    "    lit += 0.4f * facing(slope, light);\n"
    "    shade[y * columns + x] = lit;\n"
    "}\n";

static float height[HEIGHT][WIDTH], shade[HEIGHT][WIDTH];

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cl_int status = call;                                                                      \
        if (status != CL_SUCCESS) {                                                                \
            fprintf(stderr, "%s:%d: OpenCL error %d\n", __FILE__, __LINE__, status);               \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "relief", NULL);

    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) height[y][x] = 300000 - (x - 401) * (x - 401) - (y - 187) * (y - 187);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof height, height, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof shade, shade, NULL);
    struct { cl_float2 direction; cl_float ambient; } light = {{{0.6f, 0.8f}}, 0.5f};
    CHECK(clSetKernelArg(kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(kernel, 1, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 2, sizeof light, &light));
    size_t size[] = {WIDTH, HEIGHT};
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof shade, shade, 0, NULL, NULL));

    double sum = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) sum += shade[y][x];
    printf("mean brightness: %.3f\n", sum / (WIDTH * HEIGHT));
    return 0;
}
