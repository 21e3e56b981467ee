/* Passes one of each kind of argument. */
#include "setup.h"

int main(void) {
    set_up(0);
    char name[256];
    cl_int status;
    OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    puts(name);
    OK(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof name, name, NULL));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    clReleaseContext(clCreateContextFromType(properties, CL_DEVICE_TYPE_CPU, NULL, NULL, &status));
    cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    clCreateCommandQueueWithProperties(context, device, profiled, NULL);

    int data[64] = {0};
    cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    OK(clReleaseMemObject(clCreateBuffer(context, flags, sizeof data, data, NULL)));
    cl_mem buffer = clCreateBuffer(context, flags, sizeof data, data, NULL);
    REQUIRE(!clCreateBuffer(context, 0, 0, NULL, NULL));
    clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 128}, NULL);
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
    clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL, NULL);

    const char *parts[] = {"kernel void a() {} IGNORED", "// \xe9\n kernel void b() {}"};
    cl_program second = clCreateProgramWithSource(context, 2, parts, (size_t[]){18, 0}, NULL);
    OK(clBuildProgram(second, 1, &device, "-DX=1 -w", NULL, NULL));
    cl_kernel kernels[8];
    OK(clCreateKernelsInProgram(second, 8, kernels, NULL));

    mark(42);
    OK(clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
    cl_event events[2];
    OK(clEnqueueFillBuffer(queue, buffer, "\1\2\3\4", 4, 0, 64, 0, NULL, &events[0]));
    size_t global[] = {8, 2}, local[] = {4, 1};
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 1, events, &events[1]));
    size_t origin[] = {0, 0, 0}, region[] = {8, 2, 1};
    OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 16, 0, 32, 0, data,
                               2, events, NULL));
    printf("%d\n", data[1]);
}
