#include "scene.h"

static volatile int called;

static void note(cl_event event, cl_int state, void *unused) {
    called = 1;
}

static void poll(cl_event event) {
    clFlush(queue);
    for (cl_int state = CL_QUEUED; state != CL_COMPLETE; usleep(100))
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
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
        poll(event);
        if (fixed) clWaitForEvents(1, &event);
        LAUNCH(second, kernel, ITEMS, FREELY); /* fault: polling */
    }
    CASE("polled reader") {
        clEnqueueReadBuffer(queue, a, CL_FALSE, 0, BYTES, host, 0, NULL, &event);
        if (fixed) poll(event);
        WRITE(second, a, CL_FALSE, FREELY); /* fault: polled reader */
    }
    CASE("blocking write") {
        WRITE(queue, a, CL_TRUE, FREELY);
        if (fixed) clFinish(queue);
        READ(second, a, CL_TRUE, FREELY); /* fault: blocking write */
    }
    CASE("before a blocking write") {
        LAUNCH(queue, kernel, ITEMS, FREELY);
        if (fixed) READ(queue, c, CL_TRUE, FREELY);
        else WRITE(queue, c, CL_TRUE, FREELY);
        READ(second, b, CL_TRUE, FREELY); /* fault: before a blocking write */
    }
    CASE("freed by a blocking write") {
        WRITE(queue, a, fixed, FREELY);
        clEnqueueReadBuffer(second, b, CL_TRUE, 0, BYTES, host, FREELY); /* fault: freed by a blocking write */
    }
    CASE("blocking map") {
        LAUNCH(queue, kernel, ITEMS, FREELY);
        clEnqueueMapBuffer(queue, c, fixed, CL_MAP_READ, 0, 4, FREELY, NULL);
        READ(second, b, CL_TRUE, FREELY); /* fault: blocking map */
    }
    CASE("blocking copy") {
        int *shared = clSVMAlloc(context, 0, BYTES, 0);
        clEnqueueSVMMemcpy(queue, fixed, shared, host, BYTES, FREELY);
        clEnqueueSVMMemcpy(second, CL_TRUE, other_host, shared, BYTES, FREELY); /* fault: blocking copy */
    }
    CASE("release") {
        cl_command_queue brief = new_queue(0);
        WRITE(brief, a, CL_FALSE, FREELY);
        if (fixed) clFinish(brief);
        clReleaseCommandQueue(brief);
        LAUNCH(second, kernel, ITEMS, FREELY); /* fault: release */
    }
    CASE("behind a gated repeat") {
        WRITE(queue, a, fixed, FREELY);
        if (fixed) clFinish(queue);
        WRITE(queue, a, CL_FALSE, 1, &gate, NULL);
        READ(second, a, CL_TRUE, FREELY); /* fault: behind a gated repeat */
        clSetUserEventStatus(gate, CL_COMPLETE);
    }
    CASE("long wait list") {
        cl_event all[300];
        REPEAT(300) clEnqueueFillBuffer(loose, i ? BUFFER(0, 4) : a, host, 4, 0, 4, 0, NULL, &all[i]);
        clWaitForEvents(299 + fixed, all + !fixed);
        READ(second, a, CL_TRUE, FREELY); /* fault: long wait list */
    }
    CASE("long run") {
        REPEAT(1000) clEnqueueFillBuffer(queue, a, host, 4, 4 + 4 * i, 4, FREELY);
        clEnqueueReadBuffer(second, a, CL_TRUE, 0, fixed ? 4 : 8, other_host, FREELY); /* fault: long run */
    }
    CASE("loose run") {
        REPEAT(1000) clEnqueueFillBuffer(loose, a, host, 4, 4 * i, 4, FREELY);
        if (fixed) clEnqueueBarrierWithWaitList(loose, FREELY);
        clEnqueueReadBuffer(loose, a, CL_TRUE, 400, 4, other_host, FREELY); /* fault: loose run */
    }
    CASE("many uses") {
        REPEAT(300) clEnqueueFillBuffer(queue, a, host, 4, 8 * i, 4, FREELY);
        clEnqueueReadBuffer(fixed ? queue : second, a, CL_TRUE, 800, 4, other_host, FREELY);
    }
    CASE("wide barrier") {
        cl_event all[100];
        REPEAT(2) {
            for (int j = 0; j < 100; j++) clEnqueueFillBuffer(loose, BUFFER(0, 4), host, 4, 0, 4, 0, NULL, &all[j]);
            if (i && fixed) all[1] = event;
            clEnqueueBarrierWithWaitList(loose, 100, all, NULL);
            LAUNCH(loose, kernel, ITEMS, 0, NULL, &event); /* fault: wide barrier */
        }
    }
    CASE("many chains") {
        cl_event all[1100];
        REPEAT(1100) clEnqueueFillBuffer(loose, i == 1 ? a : BUFFER(0, 4), host, 4, 0, 4, 0, NULL, &all[i]);
        if (fixed) clEnqueueBarrierWithWaitList(loose, FREELY);
        READ(loose, a, CL_TRUE, 1100, all, NULL);
    }
    CASE("many user events") {
        cl_event all[40];
        REPEAT(40) all[i] = clCreateUserEvent(context, NULL);
        WRITE(queue, a, CL_FALSE, FREELY);
        READ(fixed ? queue : second, a, CL_FALSE, 40, all, NULL);
        REPEAT(40) clSetUserEventStatus(all[i], CL_COMPLETE);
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
        clEnqueueNDRangeKernel(second, kernel, 2, fixed ? below : (size_t[]){1, 8}, tile, NULL, FREELY); /* fault: tiles */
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
