/* An ICD that does as little as any can: an event costs a calloc and a reading of the clock. Every
 * command has ended as soon as it is enqueued. It serves one thread. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ANSWER size_t room, void *out, size_t *length
#define GIVE(type, value) answer(&(type){value}, sizeof(type), room, out, length)
#define GIVE_TEXT(text) answer(text, sizeof text, room, out, length)

struct object {
    cl_icd_dispatch *dispatch;
    /* Those of an event. */
    cl_ulong time, references;
};

static cl_icd_dispatch dispatch;
static struct object platform, device, context, queue, program, kernel;

static inline cl_int answer(const void *value, size_t size, ANSWER) {
    if (out && room < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, size);
    if (length) *length = size;
    return CL_SUCCESS;
}

/* No two kinds of object share the name of a query. */
static cl_int info(struct object *object, cl_uint name, ANSWER) {
    switch (name) {
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return GIVE(cl_int, CL_COMPLETE);
    case CL_PROFILING_COMMAND_QUEUED ... CL_PROFILING_COMMAND_END:
        return GIVE(cl_ulong, object->time + name - CL_PROFILING_COMMAND_QUEUED);
    case CL_PLATFORM_NAME:
    case CL_DEVICE_NAME: return GIVE_TEXT("a driver that does nothing");
    case CL_PLATFORM_VERSION:
    case CL_DEVICE_VERSION: return GIVE_TEXT("OpenCL 1.2 idle");
    case CL_PLATFORM_EXTENSIONS:
    case CL_DEVICE_EXTENSIONS: return GIVE_TEXT("cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR: return GIVE_TEXT("IDLE");
    case CL_KERNEL_FUNCTION_NAME: return GIVE_TEXT("k");
    case CL_DEVICE_TYPE: return GIVE(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_PLATFORM: return GIVE(void *, &platform);
    case CL_CONTEXT_NUM_DEVICES:
    case CL_PROGRAM_NUM_DEVICES: return GIVE(cl_uint, 1);
    case CL_CONTEXT_DEVICES:
    case CL_PROGRAM_DEVICES:
    case CL_QUEUE_DEVICE: return GIVE(void *, &device);
    case CL_QUEUE_CONTEXT:
    case CL_KERNEL_CONTEXT: return GIVE(void *, &context);
    case CL_QUEUE_PROPERTIES: return GIVE(cl_bitfield, CL_QUEUE_PROFILING_ENABLE);
    case CL_KERNEL_PROGRAM: return GIVE(void *, &program);
    case CL_EVENT_COMMAND_QUEUE: return GIVE(void *, &queue);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int list(struct object *object, cl_uint room, void **out, cl_uint *count) {
    if (out && room) *out = object;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int list_platforms(cl_uint room, void **out, cl_uint *count) {
    return list(&platform, room, out, count);
}

static cl_int list_devices(void *of, cl_device_type type, cl_uint room, void **out, cl_uint *count) {
    return list(&device, room, out, count);
}

static void *created(struct object *object, cl_int *status) {
    if (status) *status = CL_SUCCESS;
    return object;
}

static void *create_context(void *properties, cl_uint count, void *devices, void *notify,
                            void *data, cl_int *status) {
    return created(&context, status);
}

static void *create_queue(void *in, void *on, cl_bitfield properties, cl_int *status) {
    return created(&queue, status);
}

static void *create_program(void *in, cl_uint count, void *texts, void *lengths, cl_int *status) {
    return created(&program, status);
}

static void *create_kernel(void *of, const char *name, cl_int *status) {
    return created(&kernel, status);
}

static cl_int launch(void *on, void *what, cl_uint dimensions, void *offset, void *global,
                     void *local, cl_uint waits, void *wait_list, void **event) {
    if (!event) return CL_SUCCESS;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct object *made = *event = calloc(1, sizeof *made);
    *made = (struct object){&dispatch, now.tv_sec * 1000000000ull + now.tv_nsec, 1};
    return CL_SUCCESS;
}

static cl_int retain_event(struct object *event) {
    event->references++;
    return CL_SUCCESS;
}

static cl_int release_event(struct object *event) {
    if (--event->references == 0) free(event);
    return CL_SUCCESS;
}

static cl_int succeed(void) {
    return CL_SUCCESS;
}

static cl_int refuse(void) {
    return CL_INVALID_VALUE;
}

static void *no_function(void) {
    return NULL;
}

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return list_platforms;
    return strcmp(name, "clGetPlatformInfo") ? NULL : info;
}

__attribute__((constructor)) static void load(void) {
    for (size_t i = 0; i < sizeof dispatch / sizeof(void *); i++) ((void **)&dispatch)[i] = refuse;
    platform = device = context = queue = program = kernel = (struct object){&dispatch};
#define SET(function, to) dispatch.cl##function = (void *)to
    SET(GetPlatformInfo, info), SET(GetDeviceInfo, info), SET(GetContextInfo, info);
    SET(GetCommandQueueInfo, info), SET(GetProgramInfo, info), SET(GetKernelInfo, info);
    SET(GetEventInfo, info), SET(GetEventProfilingInfo, info);
    SET(GetDeviceIDs, list_devices), SET(GetExtensionFunctionAddressForPlatform, no_function);
    SET(CreateContext, create_context), SET(CreateCommandQueue, create_queue);
    SET(CreateProgramWithSource, create_program), SET(CreateKernel, create_kernel);
    SET(EnqueueNDRangeKernel, launch);
    SET(BuildProgram, succeed), SET(SetKernelArg, succeed), SET(Finish, succeed);
    SET(RetainEvent, retain_event), SET(ReleaseEvent, release_event);
}
