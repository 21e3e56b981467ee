/* Prints all that could show that a queue profiles, or that somebody else holds its events. */
#include "setup.h"

static void show(cl_command_queue asked) {
    cl_ulong words[8] = {0}, time;
    cl_uint references;
    size_t length;
    OK(clGetCommandQueueInfo(asked, CL_QUEUE_PROPERTIES, sizeof words[0], words, NULL));
    printf("flags %lu\n", words[0]);
    OK(clGetCommandQueueInfo(asked, CL_QUEUE_PROPERTIES_ARRAY, sizeof words, words, &length));
    for (size_t i = 0; i < length / sizeof words[0]; i++) printf("property %lu\n", words[i]);
    printf("short %d\n", clGetCommandQueueInfo(asked, CL_QUEUE_PROPERTIES_ARRAY, 1, words, NULL));

    cl_event gate = clCreateUserEvent(context, NULL), marker;
    OK(clEnqueueMarkerWithWaitList(asked, 1, &gate, &marker));
    OK(clGetEventInfo(marker, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf("references %u\n", references);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(asked));
    printf("times %d\n", clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    printf("no event %d\n", clEnqueueMarker(asked, NULL));
}

int main(void) {
    set_up(0);
    show(queue);
    cl_queue_properties lists[][3] = {
        {0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
    };
    show(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    for (int i = 0; i < 3; i++) show(clCreateCommandQueueWithProperties(context, device, lists[i], NULL));
    cl_int status;
    clCreateCommandQueue(context, device, 1 << 20, &status);
    char options[256];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL));
    printf("%d [%s]\n", status, options);
}
