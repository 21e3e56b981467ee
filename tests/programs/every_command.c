/* Enqueues one of each kind of command on an out-of-order queue, behind a user event, and prints the
 * type and the duration that it reads from each of its own events. */
#include "setup.h"

static cl_event events[32];
static int count;
#define NEXT 0, NULL, &events[count++]

static void nothing(void *unused) {}

int main(void) {
    set_up(CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    static char host[4096];
    size_t zero[] = {0, 0, 0}, region[] = {16, 8, 1}, global = 1024, pitch;
    cl_mem a = clCreateBuffer(context, 0, 4096, NULL, NULL);
    cl_mem b = clCreateBuffer(context, 0, 4096, NULL, NULL);
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL, NULL);
    void *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, 1000, 0);
    mark(1);
    OK(clSetKernelArg(kernel, 1, sizeof a, &a));

    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 1, &gate, &events[count++]));
    OK(clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, 100, host, NEXT));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clEnqueueBarrierWithWaitList(queue, NEXT));
    OK(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, 200, host, NEXT));
    OK(clEnqueueCopyBuffer(queue, a, b, 0, 0, 300, NEXT));
    OK(clEnqueueFillBuffer(queue, a, "x", 1, 1000, 400, NEXT));
    OK(clEnqueueReadBufferRect(queue, a, CL_TRUE, zero, zero, region, 0, 0, 0, 0, host, NEXT));
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, zero, region, 0, 0, host, NEXT));
    void *mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, zero, region, &pitch, NULL, NEXT, NULL);
    OK(clEnqueueUnmapMemObject(queue, image, mapped, NEXT));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, (char *)svm + 8, host, 500, NEXT));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, svm, 600, NEXT));
    OK(clEnqueueMarkerWithWaitList(queue, NEXT));
    OK(clEnqueueTask(queue, kernel, NEXT));
    OK(clEnqueueNativeKernel(queue, nothing, NULL, 0, 0, NULL, NULL, NEXT));
    REQUIRE(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, 5000, host, 0, NULL, NULL) == CL_INVALID_VALUE);
    OK(clFinish(queue));

    for (int i = 0; i < count; i++) {
        cl_ulong start, end;
        OK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        OK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        printf("%lu\n", end - start);
    }
    cl_mem part = clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 128}, NULL);
    OK(clReleaseMemObject(a));
    clSVMFree(context, svm);
    OK(clReleaseMemObject(part));
}
