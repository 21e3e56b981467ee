#include "scene.h"

static volatile int called;

static void note(cl_event event, cl_int state, void *unused) {
    called = 1;
}

static cl_mem part_of(cl_mem whole, size_t origin) {
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, 8192}, NULL);
}

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem c = BUFFER(0, BYTES);
    cl_event event, later, gate = clCreateUserEvent(context, NULL);
    CASE("event") {
        LAUNCH(queue, kernel, ITEMS, 0, NULL, &event);
        READ(second, b, CL_TRUE, fixed, fixed ? &event : NULL, NULL); /* fault: event */
    }
    CASE("finish") {
        WRITE(queue, a, CL_FALSE, FREELY);
        if (fixed) clFinish(queue);
        else clFlush(queue);
        LAUNCH(second, kernel, ITEMS, FREELY); /* fault: finish */
    }
    CASE("barrier") {
        WRITE(loose, a, CL_FALSE, FREELY);
        if (fixed) clEnqueueBarrierWithWaitList(loose, FREELY);
        else clEnqueueMarkerWithWaitList(loose, FREELY);
        LAUNCH(loose, kernel, ITEMS, FREELY); /* fault: barrier */
    }
    CASE("through a third") {
        WRITE(queue, a, CL_FALSE, FREELY);
        clEnqueueMarkerWithWaitList(fixed ? queue : second, 0, NULL, &event);
        WRITE(loose, c, CL_FALSE, 1, &event, &later);
        LAUNCH(second, kernel, ITEMS, 1, &later, NULL); /* fault: through a third */
    }
    CASE("polling") {
        WRITE(queue, a, CL_FALSE, 0, NULL, &event);
        clFlush(queue);
        for (cl_int state = fixed; state != CL_COMPLETE;)
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        LAUNCH(second, kernel, ITEMS, FREELY); /* fault: polling */
    }
    CASE("callback") {
        WRITE(queue, a, CL_FALSE, 0, NULL, &event);
        clSetEventCallback(event, fixed ? CL_COMPLETE : CL_SUBMITTED, note, NULL);
        clFlush(queue);
        while (!called) usleep(1000);
        LAUNCH(second, kernel, ITEMS, FREELY); /* fault: callback */
    }
    CASE("user event") {
        WRITE(queue, a, CL_FALSE, FREELY);
        LAUNCH(second, kernel, ITEMS, 1, &gate, NULL); /* fault: user event */
        if (fixed) clFinish(queue);
        clSetUserEventStatus(gate, CL_COMPLETE);
    }
    CASE("ranges") {
        clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 1024, host, FREELY);
        clEnqueueWriteBuffer(second, a, CL_FALSE, fixed ? 1024 : 1023, 1024, host, FREELY); /* fault: ranges */
    }
    CASE("rectangles") {
        size_t zero[3] = {0}, beside[] = {fixed ? 64 : 63, 0, 0}, region[] = {64, 16, 1};
        clEnqueueWriteBufferRect(queue, a, 0, zero, zero, region, 128, 0, 0, 0, host, FREELY);
        clEnqueueWriteBufferRect(second, a, 0, beside, zero, region, 128, 0, 0, 0, host, FREELY); /* fault: rectangles */
    }
    CASE("sub-buffers") {
        cl_mem first = part_of(a, 0), next = part_of(a, fixed ? 8192 : 4096);
        clEnqueueFillBuffer(queue, first, host, 4, 0, 8192, FREELY);
        clEnqueueFillBuffer(second, next, host, 4, 0, 8192, FREELY); /* fault: sub-buffers */
    }
    CASE("readers") {
        cl_kernel one = kernel_of("peek", a, b), other = kernel_of("peek", fixed ? a : b, c);
        LAUNCH(queue, one, ITEMS, FREELY);
        LAUNCH(second, other, ITEMS, FREELY); /* fault: readers */
    }
    CASE("unknown") {
        cl_mem input = BUFFER(fixed ? CL_MEM_READ_ONLY : 0, BYTES);
        LAUNCH(queue, kernel_of("murky", input, b), ITEMS, FREELY);
        READ(second, input, CL_TRUE, FREELY); /* fault: unknown */
    }
    CASE("tiles") {
        size_t tile[] = {8, 8}, right[] = {8, 0}, below[] = {0, 8};
        clEnqueueNDRangeKernel(queue, kernel, 2, right, tile, NULL, FREELY);
        if (fixed) clFinish(queue);
        clEnqueueNDRangeKernel(second, kernel, 2, below, tile, NULL, FREELY); /* fault: tiles */
    }
    CASE("host memory") {
        clEnqueueReadBuffer(queue, a, fixed, 0, BYTES, host, FREELY);
        WRITE(second, b, CL_FALSE, FREELY); /* fault: host memory */
    }
    /* The rows of the host's array start at no multiple of their pitch. */
    char *matrix = (char *)host + 1000 - (size_t)host % 1000 + 700;
    CASE("host tiles") {
        size_t zero[3] = {0}, beside[] = {fixed ? 500 : 499, 0, 0}, region[] = {500, 100, 1};
        clEnqueueReadBufferRect(queue, a, 0, zero, zero, region, 0, 0, 1000, 0, matrix, FREELY);
        clEnqueueReadBufferRect(second, a, 0, zero, beside, region, 0, 0, 1000, 0, matrix, FREELY); /* fault: host tiles */
    }
    CASE("image tiles") {
        cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 125, .image_height = 100};
        cl_mem image = clCreateImage(context, 0, &format, &shape, NULL, NULL);
        size_t zero[3] = {0}, region[] = {125, 100, 1};
        clEnqueueReadImage(queue, image, 0, zero, region, 1000, 0, matrix, FREELY);
        clEnqueueReadImage(second, image, 0, zero, region, 2000, 0, matrix + (fixed ? 500 : 496), FREELY); /* fault: image tiles */
    }
    CASE("shared") {
        int *shared = clSVMAlloc(context, 0, BYTES, 0);
        clEnqueueSVMMemFill(queue, shared, host, 4, 1024, FREELY);
        clEnqueueSVMMemcpy(second, CL_TRUE, host, shared + (fixed ? 256 : 255), 1024, FREELY); /* fault: shared */
    }
    CASE("long chain") {
        /* Far more independent commands than a clock has marks, and then one chain. */
        REPEAT(200) clEnqueueFillBuffer(loose, c, host, 4, 4 * i, 4, FREELY);
        WRITE(loose, a, CL_FALSE, 0, NULL, &event);
        REPEAT(200) {
            LAUNCH(loose, kernel, ITEMS, 1, &event, &later);
            event = later;
        }
        READ(loose, b, CL_FALSE, fixed, fixed ? &event : NULL, NULL); /* fault: long chain */
    }
    clFinish(queue);
    clFinish(second);
    clFinish(loose);
}
