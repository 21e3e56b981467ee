#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_event event;
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
    size_t zero[3] = {0};
    char text[4096];
    CASE("past the end") REPEAT(3)
        clEnqueueReadBuffer(queue, a, CL_TRUE, fixed ? 0 : 4, BYTES, host, FREELY); /* fault: past the end */
    CASE("copy") clEnqueueCopyBuffer(queue, a, b, 0, fixed ? 0 : 8, BYTES, FREELY); /* fault: copy */
    CASE("overlap") clEnqueueCopyBuffer(queue, a, a, 0, fixed ? 64 : 32, 64, FREELY); /* fault: overlap */
    CASE("rectangle") {
        size_t region[] = {1024, fixed ? 256 : 257, 1};
        clEnqueueReadBufferRect(queue, a, 1, zero, zero, region, 0, 0, 0, 0, host, FREELY); /* fault: rectangle */
    }
    CASE("image") {
        cl_mem image = clCreateImage(context, 0, &format, &shape, NULL, NULL);
        size_t region[] = {16, fixed ? 8 : 9, 1};
        clEnqueueReadImage(queue, image, 1, zero, region, 0, 0, host, FREELY); /* fault: image */
    }
    CASE("pattern") clEnqueueFillBuffer(queue, a, host, 4, 0, fixed ? 8 : 6, FREELY); /* fault: pattern */
    CASE("host access") {
        cl_mem sealed = BUFFER(fixed ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY, BYTES);
        READ(queue, sealed, CL_TRUE, FREELY); /* fault: host access */
    }
    CASE("unmap") {
        char *mapped = clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_READ, 0, BYTES, FREELY, NULL);
        clEnqueueUnmapMemObject(queue, a, mapped + !fixed, FREELY); /* fault: unmap */
    }
    CASE("unset") {
        cl_kernel half_set = clCreateKernel(program, "copy", NULL);
        REPEAT(1 + fixed) clSetKernelArg(half_set, i, sizeof a, i ? &b : &a);
        LAUNCH(queue, half_set, ITEMS, FREELY); /* fault: unset */
    }
    size_t global = 1000, local = fixed ? 8 : 64, huge = fixed ? 8 : ITEMS;
    CASE("divide") clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, FREELY); /* fault: divide */
    CASE("group") clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &huge, &huge, FREELY); /* fault: group */
    cl_kernel eights = clCreateKernel(program, "eights", NULL);
    CASE("required") {
        clSetKernelArg(eights, 0, 64, NULL);
        clSetKernelArg(eights, 1, 4, host);
        clEnqueueNDRangeKernel(queue, eights, 1, NULL, &local, &local, FREELY); /* fault: required */
    }
    CASE("index") clSetKernelArg(kernel, fixed ? 1 : 2, sizeof a, &b); /* fault: index */
    CASE("size") clSetKernelArg(eights, 1, fixed ? 4 : 8, host); /* fault: size */
    CASE("local") clSetKernelArg(eights, 0, 64, fixed ? NULL : host); /* fault: local */
    CASE("name") clCreateKernel(program, fixed ? "copy" : "kopy", NULL); /* fault: name */
    CASE("unbuilt") {
        cl_program fresh = clCreateProgramWithSource(context, 1, &kernels, NULL, NULL);
        clCreateKernel(fixed ? program : fresh, "copy", NULL); /* fault: unbuilt */
    }
    CASE("empty") BUFFER(0, fixed); /* fault: empty */
    CASE("huge") BUFFER(0, fixed ? 1 : 1L << 50); /* fault: huge */
    CASE("flags") BUFFER(CL_MEM_READ_ONLY | (fixed ? 0 : CL_MEM_WRITE_ONLY), 4); /* fault: flags */
    CASE("host pointer") BUFFER(fixed ? 0 : CL_MEM_COPY_HOST_PTR, 4); /* fault: host pointer */
    cl_buffer_region part = {fixed ? 4096 : 4, 64};
    CASE("alignment") clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL); /* fault: alignment */
    CASE("null") READ(queue, fixed ? a : NULL, CL_TRUE, FREELY); /* fault: null */
    CASE("wait list") READ(queue, a, CL_TRUE, !fixed, NULL, NULL); /* fault: wait list */
    CASE("contexts") {
        cl_context foreign = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        cl_mem theirs = clCreateBuffer(fixed ? context : foreign, 0, BYTES, NULL, NULL);
        READ(queue, theirs, CL_TRUE, FREELY); /* fault: contexts */
    }
    CASE("profiling") {
        READ(fixed ? new_queue(CL_QUEUE_PROFILING_ENABLE) : queue, a, CL_TRUE, 0, NULL, &event);
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, text, NULL); /* fault: profiling */
    }
    CASE("room") {
        clGetDeviceInfo(device, CL_DEVICE_NAME, 2, text, NULL); /* fault: room */
        if (fixed) clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof text, text, NULL);
    }
    CASE("type") clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, fixed ? 8 : 4, text, NULL); /* fault: type */
    CASE("probes") {
        REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &(cl_device_id){0}, NULL));
        REQUIRE(clGetDeviceInfo(device, CL_DEVICE_WARP_SIZE_NV, sizeof text, text, NULL));
        REQUIRE(clGetDeviceInfo(device, 0x7777, 0, NULL, &global));
        REQUIRE(!clCreateImage(context, 0, &(cl_image_format){CL_RGB, CL_UNORM_SHORT_565}, &shape, NULL, NULL));
        REQUIRE(clCreateImage(context, 0, &format, &shape, NULL, NULL));
        for (size_t size = 1L << 50; !BUFFER(0, size);) size >>= 40;
        cl_event gate = clCreateUserEvent(context, NULL);
        LAUNCH(queue, kernel, ITEMS, 1, &gate, NULL);
        clSetUserEventStatus(gate, -1);
    }
    clFinish(queue);
}
