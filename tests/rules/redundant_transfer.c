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
    CASE("wait list") REPEAT(4) {
        cl_event filled;
        clEnqueueFillBuffer(fixed ? second : queue, b, host, 4, 0, BYTES, 0, NULL, &filled);
        WRITE(queue, a, CL_FALSE, fixed, fixed ? &filled : NULL, NULL); /* fault: wait list */
        LAUNCH(queue, kernel, ITEMS, FREELY);
        clFinish(queue);
    }
    CASE("option") {
        const char *source = "kernel void k(global int *p) { int x = p[0]; USE(p[0]); }";
        cl_program own = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        OK(clBuildProgram(own, 0, NULL, "-DUSE(x)=x=1", NULL, NULL));
        cl_kernel user = clCreateKernel(own, "k", NULL);
        clSetKernelArg(user, 0, sizeof a, &a);
        REPEAT(2) {
            WRITE(queue, a, CL_TRUE, FREELY);
            LAUNCH(queue, user, 1, FREELY);
        }
    }
    CASE("helper") REPEAT(2 - fixed) {
        WRITE(queue, a, CL_TRUE, FREELY); /* fault: helper */
        LAUNCH(queue, kernel_of("murky", a, b), 1, FREELY);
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
    CASE("rectangle") REPEAT(3) {
        const size_t zero[3] = {0}, region[3] = {1024, 64, 1};
        host[63 * 512 + (fixed ? 255 : -1)] = i;
        clEnqueueWriteBufferRect(queue, a, 1, zero, zero, region, 0, 0, 2048, 0, host, FREELY); /* fault: rectangle */
    }
    CASE("svm") {
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        REPEAT(3) {
            OK(clEnqueueSVMMemcpy(queue, 1, shared, host, BYTES, FREELY)); /* fault: svm */
            if (!fixed) continue;
            /* The new allocation is likely to get the same address. */
            clSVMFree(context, shared);
            shared = clSVMAlloc(context, 0, BYTES, 0);
        }
    }
    CASE("indirect") {
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        if (fixed) OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
        REPEAT(3) {
            OK(clEnqueueSVMMemcpy(queue, 1, shared, host, BYTES, FREELY)); /* fault: indirect */
            LAUNCH(queue, kernel, ITEMS, FREELY);
        }
    }
    CASE("usm") {
        clDeviceMemAllocINTEL_fn allocate = clGetExtensionFunctionAddressForPlatform(platform, "clDeviceMemAllocINTEL");
        clEnqueueMemcpyINTEL_fn copy = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMemcpyINTEL");
        void *memory = allocate(context, device, NULL, BYTES, 0, NULL);
        REPEAT(3) {
            host[0] = fixed ? i : 0;
            OK(copy(queue, 1, memory, host, BYTES, FREELY)); /* fault: usm */
        }
    }
    CASE("new buffer") {
        cl_mem buffer = clCreateBufferWithProperties(context, NULL, CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
        host[0] += fixed;
        WRITE(queue, buffer, CL_TRUE, FREELY); /* fault: new buffer */
    }
    CASE("new image") {
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 64};
        cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, host, NULL);
        host[0] += fixed;
        clEnqueueWriteImage(queue, image, 1, (size_t[3]){0}, (size_t[]){64, 64, 1}, 0, 0, host, FREELY); /* fault: new image */
    }
    clFinish(queue);
}
