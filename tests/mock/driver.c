/* A real ICD whose faults can be switched on, for what PoCL never does.
 *
 *   MOCK_PLATFORMS=2              the number of platforms, each with one device
 *   MOCK_VERSION=1.1              an old platform: later entries of its dispatch table are null
 *   MOCK_COMMAND_BUFFER=A,B       each platform's revision of cl_khr_command_buffer
 *   MOCK_DEVICE_NAME=gfx906       the device's name
 *   MOCK_BINARY=FILE              with a vendor: the binary of every program
 *   MOCK_KERNELS=" k=A,B,C,D,E"   with a vendor: has its queries tell each kernel's sub-group size,
 *                                 registers, scalar registers, local memory and spills
 *   MOCK_XE_CORE=12.55,16,8,64    Intel's IP version, a core's EUs, their threads, a work-group's KiB
 *   MOCK_SCHEDULE=FILE            gets a line for each command: its thread, and the host's times of its
 *                                 call, its start and its end
 *   MOCK_PRICES=event=500,gap=0   see below
 *   MOCK_FAULTS=a,b               any of:
 *       amd, intel                the device is a GPU of that vendor's: 30 WGPs, or 32 Xe cores
 *       nvidia                    the device is a GPU of NVIDIA's, with 132 compute units
 *       cu-mode                   AMD's compute units are not WGPs
 *       paired-eus                Intel's preferred multiple is two sub-groups
 *       tells-of-programs         says when it gives out a binary or frees a program
 *       crash, hang               in clFlush
 *       bad-queries               asked for its name, the first device crashes and the second hangs
 *       new-questions             aborts when asked about a device what OpenCL 1.1 did not have
 *       needs-local-display       has no device while DISPLAY names another machine's
 *       calls-while-loading       calls the loader from within its own initialisation
 *       no-profiling              refuses profiling queues
 *       no-event-times            lacks clGetEventProfilingInfo
 *       slow-queries, gpu-prices  set prices
 *       rusticl                   the platform has that name, and a query waits while its command runs
 *       lazy                      starts no command until its queue is flushed
 *       backward                  every third command ends before it starts
 *       overlap                   starts each command halfway through the one before
 *       drift                     the device's clock gains 0.2%
 *       costly                    sets prices; a kernel also pays for idle lanes, of 32, and a nanosecond
 *                                 for each byte of a first argument in the host's memory
 *       compiles-late             starts the first kernel after 0.3 s
 *       report                    says at exit what it was asked to do
 *   and those of events.c.
 *
 * A kernel runs for a nanosecond for each work-item, and a transfer for each byte. Commands that nothing
 * orders run side by side. The other prices are in nanoseconds. Each column overrides those to its left,
 * and MOCK_PRICES overrides all:
 *
 *                                                          virtual  slow-           gpu-
 *                                                  always  clock    queries costly  prices
 *   enqueue      the host, in an enqueue call              100                      6000
 *   event        more, if the call gives an event                                   1500
 *   profiled     and more, if its queue profiles then                               5500
 *   timed        the device, if the call gives an event
 *   query        a query of an event, after a wait for it  20       5000            300
 *   early-query  and before                                20       5000            1500
 *   start        from the call's end to the start  200                      0.5 ms  3000
 *   gap          from a command to one that waits for it                    0.1 ms
 *   wait         from a command's end to a wait's return   100                      2000
 *   build                                                                   50 ms
 *   buffer       creating a buffer or SVM                                   2 ms
 *
 * The virtual clock is clock.c, which `Sandbox::with_virtual_clock` preloads. The application, the tracer
 * and this driver then see a time that the machine cannot disturb, and wait for no real time:
 *
 *   - Time passes only by these prices, by sleeping (which stands for the host's own work), and by 20 ns
 *     for each read of the clock. So recording a call costs 40 ns, and the tracer's computing is free.
 *   - Threads behave as if each had a core. They may wait for each other with pthread_join, mutexes,
 *     sem_wait, or loops that sleep or yield. Starting or waking one takes a microsecond. Any other
 *     way to block, such as a condition variable or a pipe, stops all of them.
 *   - Each callback runs on a new thread when its command ends.
 *   - Every process starts at the same time, so processes that ran in turn seem to have run side by side.
 *   - The tracer's writer is outside of all this. What it decides by time, as with --delay, is not
 *     repeatable, and each wait for it may move a traced run by a read or two of the clock.
 */
#include "mock.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

cl_icd_dispatch dispatch;
struct _cl_platform_id platforms[2];
static struct _cl_device_id devices[2];
int is_costly;
static cl_uint platform_count = 1;
static const char *version = "3.0", *device_name = "mock device";

int has_fault(const char *name) {
    const char *faults = getenv("MOCK_FAULTS");
    return faults && strstr(faults, name);
}

cl_int answer(const void *value, size_t length, size_t room, void *out, size_t *length_out) {
    if (out && room < length) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, length);
    if (length_out) *length_out = length;
    return CL_SUCCESS;
}

void *created(size_t size, cl_int *status) {
    struct object *object = calloc(1, size);
    *object = (struct object){&dispatch, 1};
    if (status) *status = CL_SUCCESS;
    return object;
}

void *refused(cl_int error, cl_int *status) {
    if (status) *status = error;
    return NULL;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, ANSWER) {
    char text[64] = "";
    if (name == CL_PLATFORM_NAME && has_fault("rusticl")) strcpy(text, "rusticl");
    else if (name == CL_PLATFORM_NAME) sprintf(text, "mock %d", (int)(platform - platforms));
    else if (name == CL_PLATFORM_VERSION) sprintf(text, "OpenCL %s mock", version);
    else if (name == CL_PLATFORM_EXTENSIONS) strcpy(text, "cl_khr_icd");
    else if (name == CL_PLATFORM_ICD_SUFFIX_KHR) strcpy(text, "MOCK");
    else return CL_INVALID_VALUE;
    return GIVE_TEXT(text);
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *out, cl_uint *count) {
    const char *display = has_fault("needs-local-display") ? getenv("DISPLAY") : NULL;
    if (!(type & CL_DEVICE_TYPE_GPU) || (display && *display != ':')) return CL_DEVICE_NOT_FOUND;
    if (out && room) *out = &devices[platform - platforms];
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info name, ANSWER) {
    cl_platform_id platform = &platforms[device - devices];
    cl_name_version extension = {platform->command_buffer, "cl_khr_command_buffer"};
    cl_device_type type = CL_DEVICE_TYPE_GPU;
    cl_bool is_unified = CL_FALSE;
    if (name == CL_DEVICE_NAME && has_fault("bad-queries")) {
        if (device == devices) *(volatile int *)0 = 0;
        for (;;) pause();
    }
    /* Old drivers are known to crash on questions that came after them. */
    if (name > CL_DEVICE_OPENCL_C_VERSION && name < 0x2000 && has_fault("new-questions")) abort();
    switch (name) {
    case CL_DEVICE_TYPE: return GIVE(type);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return GIVE(is_unified);
    case CL_DEVICE_NAME: return GIVE_TEXT(device_name);
    case CL_DRIVER_VERSION: return GIVE_TEXT("1.2.3");
    case CL_DEVICE_PLATFORM: return GIVE(platform);
    case CL_DEVICE_VERSION: return platform_info(platform, CL_PLATFORM_VERSION, room, out, length);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return GIVE(extension);
    default: return has_vendor() ? vendor_device_info(name, room, out, length) : CL_INVALID_VALUE;
    }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *list, void (*notify)(), void *data,
                                 cl_int *status) {
    cl_context context = created(sizeof *context, status);
    context->device = list[0];
    return context;
}

static cl_int context_info(cl_context context, cl_context_info name, ANSWER) {
    return name == CL_CONTEXT_DEVICES ? GIVE(context->device) : CL_INVALID_VALUE;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status) {
    if (!size) return refused(CL_INVALID_BUFFER_SIZE, status);
    cl_mem buffer = created(sizeof *buffer, status);
    buffer->bytes_in_host = flags & CL_MEM_USE_HOST_PTR ? size : 0;
    pay(prices.buffer);
    return buffer;
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region,
                                cl_int *status) {
    return created(sizeof *parent, status);
}

static void *allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    pay(prices.buffer);
    return calloc(1, size);
}

static void free_svm(cl_context context, void *pointer) {
    free(pointer);
}

static cl_int retain(struct object *object) {
    object->references++;
    return CL_SUCCESS;
}

static cl_int release(struct object *object) {
    if (--object->references == 0) free(object);
    return CL_SUCCESS;
}

static cl_int flush(cl_command_queue queue) {
    if (has_fault("crash")) *(volatile int *)0 = 0;
    if (has_fault("hang")) {
        puts("hanging");
        fflush(stdout);
        for (;;) pause();
    }
    errno = EDOM;
    return start_commands(queue);
}

static cl_int list_platforms(cl_uint room, cl_platform_id *out, cl_uint *count) {
    if (has_fault("calls-while-loading")) {
        cl_int (*loaders)(cl_uint, cl_platform_id *, cl_uint *) = dlsym(0, "clGetPlatformIDs");
        loaders(0, NULL, &(cl_uint){0});
    }
    for (cl_uint i = 0; out && i < room && i < platform_count; i++) out[i] = &platforms[i];
    if (count) *count = platform_count;
    return CL_SUCCESS;
}

EXPORT void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return list_platforms;
    return strcmp(name, "clGetPlatformInfo") ? NULL : platform_info;
}

__attribute__((constructor)) static void load(void) {
    if (getenv("MOCK_PLATFORMS")) platform_count = atoi(getenv("MOCK_PLATFORMS"));
    if (getenv("MOCK_VERSION")) version = getenv("MOCK_VERSION");
    if (getenv("MOCK_DEVICE_NAME")) device_name = getenv("MOCK_DEVICE_NAME");
    is_costly = has_fault("costly");
    set_prices();
    int patches[2] = {0, 0};
    if (getenv("MOCK_COMMAND_BUFFER"))
        sscanf(getenv("MOCK_COMMAND_BUFFER"), "0.9.%d,0.9.%d", &patches[0], &patches[1]);
    for (int i = 0; i < 2; i++) {
        platforms[i] = (struct _cl_platform_id){{&dispatch, 1}, CL_MAKE_VERSION(0, 9, patches[i])};
        devices[i] = (struct _cl_device_id){{&dispatch, 1}};
    }
    dispatch = (cl_icd_dispatch){
        .clGetPlatformIDs = list_platforms,
        .clGetPlatformInfo = platform_info,
        .clGetDeviceIDs = device_ids,
        .clGetDeviceInfo = device_info,
        .clCreateContext = create_context,
        .clGetContextInfo = context_info,
        .clReleaseContext = (void *)release,
        .clCreateBuffer = create_buffer,
        .clCreateSubBuffer = create_sub_buffer,
        .clSVMAlloc = allocate_svm,
        .clSVMFree = free_svm,
        .clRetainMemObject = (void *)retain,
        .clReleaseMemObject = (void *)release,
        .clReleaseKernel = (void *)release,
        .clFlush = flush,
        .clGetExtensionFunctionAddressForPlatform = extension_function,
    };
    add_queue_functions();
    add_schedule_functions();
    add_event_functions();
    add_program_functions();
    if (has_vendor()) add_vendor_functions();
    if (!strcmp(version, "1.1")) {
        size_t old = offsetof(cl_icd_dispatch, clCreateSubDevices);
        memset((char *)&dispatch + old, 0, sizeof dispatch - old);
    }
}
