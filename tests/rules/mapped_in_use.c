#include "scene.h"

#define MAP(buffer, flags) clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, BYTES, FREELY, NULL)
#define MAP_START(buffer) clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 64, FREELY, NULL)

enum { PART = 8192 };

static cl_mem part_of(cl_mem whole, size_t origin) {
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, PART}, NULL);
}

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("for writing") {
        void *mapped = MAP(a, CL_MAP_WRITE);
        if (fixed) clEnqueueUnmapMemObject(queue, a, mapped, FREELY);
        LAUNCH(queue, kernel, ITEMS, FREELY); /* fault: for writing */
    }
    CASE("for reading") {
        MAP(fixed ? a : b, CL_MAP_READ);
        LAUNCH(queue, kernel, ITEMS, FREELY); /* fault: for reading */
    }
    CASE("staging") {
        cl_mem pinned = BUFFER(CL_MEM_ALLOC_HOST_PTR, BYTES);
        void *mapped = MAP(pinned, CL_MAP_WRITE);
        if (fixed) clEnqueueWriteBuffer(queue, a, CL_TRUE, 0, BYTES, mapped, FREELY);
        else clEnqueueCopyBuffer(queue, pinned, a, 0, 0, BYTES, FREELY); /* fault: staging */
    }
    CASE("a part") {
        void *mapped = MAP_START(a);
        if (fixed) clEnqueueUnmapMemObject(queue, a, mapped, FREELY);
        clEnqueueFillBuffer(queue, a, host, 4, PART, 64, FREELY); /* fault: a part */
    }
    CASE("parent") {
        cl_mem first = part_of(a, 0), next = part_of(a, PART);
        MAP_START(first);
        clEnqueueFillBuffer(queue, fixed ? next : a, host, 4, fixed ? 0 : PART, 64, FREELY); /* fault: parent */
    }
    CASE("sub-buffer") {
        cl_mem next = part_of(a, PART);
        MAP_START(fixed ? b : a);
        clEnqueueFillBuffer(queue, next, host, 4, 0, 64, FREELY); /* fault: sub-buffer */
    }
    CASE("shared") {
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, FREELY);
        if (fixed) clEnqueueSVMUnmap(queue, shared, FREELY);
        clSetKernelArgSVMPointer(kernel, 0, shared);
        LAUNCH(queue, kernel, ITEMS, FREELY); /* fault: shared */
    }
    clFinish(queue);
}
