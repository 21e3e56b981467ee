#include "scene.h"

#define MAP(buffer, flags) clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, BYTES, FREELY, NULL)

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
    CASE("shared") {
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, FREELY);
        if (fixed) clEnqueueSVMUnmap(queue, shared, FREELY);
        clSetKernelArgSVMPointer(kernel, 0, shared);
        LAUNCH(queue, kernel, ITEMS, FREELY); /* fault: shared */
    }
    clFinish(queue);
}
