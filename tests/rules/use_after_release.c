#include "scene.h"

static volatile int called;

static void read_status(cl_event event, cl_int state, void *unused) {
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    called = 1;
}

static void free_shared(cl_command_queue on, cl_uint count, void *pointers[], void *unused) {
    clSVMFree(context, pointers[0]);
}

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_mem gone = BUFFER(0, BYTES);
    if (fixed) clRetainMemObject(gone);
    CASE("transfer") {
        clReleaseMemObject(gone);
        READ(queue, gone, CL_TRUE, FREELY); /* fault: transfer */
    }
    CASE("argument") {
        clSetKernelArg(kernel, 1, sizeof gone, &gone);
        clReleaseMemObject(gone);
        LAUNCH(queue, kernel, 1, FREELY); /* fault: argument */
    }
    CASE("twice") {
        /* The kernel keeps the program in the driver, which therefore survives this. */
        if (fixed) clRetainProgram(program);
        kernel_of("copy", a, b);
        clReleaseProgram(program);
        clReleaseProgram(program); /* fault: twice */
    }
    CASE("lingering") {
        cl_program asked = program;
        clReleaseProgram(program);
        if (fixed) clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof asked, &asked, NULL);
        clCreateKernel(asked, "peek", NULL); /* fault: lingering */
    }
    CASE("shared") {
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        if (!fixed) clSVMFree(context, shared);
        clSetKernelArgSVMPointer(kernel, 0, shared); /* fault: shared */
    }
    CASE("innocent") {
        /* Handles that the driver reuses, and one that it lends to a callback. */
        REPEAT(100) {
            cl_mem again = BUFFER(0, BYTES);
            WRITE(queue, again, CL_TRUE, FREELY);
            clReleaseMemObject(again);
        }
        cl_event gate = clCreateUserEvent(context, NULL), event;
        LAUNCH(queue, kernel, ITEMS, 1, &gate, &event);
        clSetEventCallback(event, CL_COMPLETE, read_status, NULL);
        clReleaseEvent(event);
        clSetUserEventStatus(gate, CL_COMPLETE);
        while (!called) usleep(1000);
        /* With a callback, the command itself frees nothing. */
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        OK(clEnqueueSVMFree(queue, 1, &shared, free_shared, NULL, FREELY));
    }
    clFinish(queue);
}
