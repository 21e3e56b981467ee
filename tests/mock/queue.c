/* The mock driver's queues and commands. A kernel takes a nanosecond for each work-item, and a transfer
 * one for each byte. No command touches memory. */
#include "mock.h"

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status) {
    if (has_fault("no-profiling") && properties & CL_QUEUE_PROFILING_ENABLE)
        return refused(CL_INVALID_QUEUE_PROPERTIES, status);
    cl_command_queue queue = created(sizeof *queue, status);
    queue->context = context;
    queue->device = device;
    queue->properties = properties;
    return queue;
}

static cl_int queue_info(cl_command_queue queue, cl_command_queue_info name, ANSWER) {
    if (name == CL_QUEUE_CONTEXT) return GIVE(queue->context);
    if (name == CL_QUEUE_DEVICE) return GIVE(queue->device);
    return name == CL_QUEUE_PROPERTIES ? GIVE(queue->properties) : CL_INVALID_VALUE;
}

/* As on NVIDIA's driver, an event keeps the times that it was made with. */
static cl_int set_queue_property(cl_command_queue queue, cl_command_queue_properties properties, cl_bool enable,
                                 cl_command_queue_properties *old) {
    if (old) *old = queue->properties;
    queue->properties = enable ? queue->properties | properties : queue->properties & ~properties;
    return CL_SUCCESS;
}

cl_int start_commands(cl_command_queue queue) {
    queue->started = queue->enqueued;
    return CL_SUCCESS;
}

/* A queue is never freed, because its events point to it. */
static cl_int retain_queue(cl_command_queue queue) {
    return CL_SUCCESS;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, EVENTS) {
    if (!kernel) return CL_INVALID_KERNEL;
    if (dimensions < 1 || dimensions > 3) return CL_INVALID_WORK_DIMENSION;
    if (!queue->enqueued && has_fault("compiles-late")) queue->idle_from = host_time() + 300000000;
    size_t waste = is_costly && local && *local < 32 ? 32 / *local : 1;
    return submit(queue, (struct work){global[0] * waste + kernel->fetches}, waits, wait_list, event);
}

static cl_int transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                       size_t size, void *host, EVENTS) {
    return submit(queue, (struct work){size, blocking}, waits, wait_list, event);
}

static cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                   size_t size, EVENTS) {
    return submit(queue, (struct work){size}, waits, wait_list, event);
}

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                   size_t offset, size_t size, EVENTS) {
    return submit(queue, (struct work){size}, waits, wait_list, event);
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                 size_t size, EVENTS, cl_int *status) {
    void *mapped = calloc(1, size);
    submit(queue, (struct work){size, blocking}, waits, wait_list, event);
    if (status) *status = CL_SUCCESS;
    return mapped;
}

/* What was mapped is never freed, so that no two mappings have one address. */
static cl_int unmap(cl_command_queue queue, cl_mem buffer, void *mapped, EVENTS) {
    return submit(queue, (struct work){0}, waits, wait_list, event);
}

static cl_int copy_svm(cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t size, EVENTS) {
    return submit(queue, (struct work){size, blocking}, waits, wait_list, event);
}

static cl_int map_svm(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer, size_t size,
                      EVENTS) {
    return submit(queue, (struct work){size, blocking}, waits, wait_list, event);
}

static cl_int fill_svm(cl_command_queue queue, void *pointer, const void *pattern, size_t pattern_size,
                       size_t size, EVENTS) {
    return submit(queue, (struct work){size}, waits, wait_list, event);
}

static cl_int unmap_svm(cl_command_queue queue, void *pointer, EVENTS) {
    return submit(queue, (struct work){0}, waits, wait_list, event);
}

static cl_int old_marker(cl_command_queue queue, cl_event *event) {
    return event ? submit(queue, (struct work){.ordering = MARKER}, 0, NULL, event) : CL_INVALID_VALUE;
}

static cl_int marker(cl_command_queue queue, EVENTS) {
    return submit(queue, (struct work){.ordering = MARKER}, waits, wait_list, event);
}

static cl_int barrier(cl_command_queue queue, EVENTS) {
    return submit(queue, (struct work){.ordering = BARRIER}, waits, wait_list, event);
}

void add_queue_functions(void) {
    dispatch.clCreateCommandQueue = create_queue;
    dispatch.clGetCommandQueueInfo = queue_info;
    dispatch.clRetainCommandQueue = retain_queue;
    dispatch.clReleaseCommandQueue = start_commands;
    dispatch.clEnqueueNDRangeKernel = launch;
    dispatch.clEnqueueReadBuffer = transfer;
    dispatch.clEnqueueWriteBuffer = (void *)transfer;
    dispatch.clEnqueueCopyBuffer = copy;
    dispatch.clEnqueueFillBuffer = fill;
    dispatch.clEnqueueMapBuffer = map;
    dispatch.clEnqueueUnmapMemObject = unmap;
    dispatch.clEnqueueSVMMemcpy = copy_svm;
    dispatch.clEnqueueSVMMemFill = fill_svm;
    dispatch.clEnqueueSVMMap = map_svm;
    dispatch.clEnqueueSVMUnmap = unmap_svm;
    if (has_fault("nvidia")) dispatch.clSetCommandQueueProperty = (void *)set_queue_property;
    dispatch.clEnqueueMarker = old_marker;
    dispatch.clEnqueueMarkerWithWaitList = marker;
    dispatch.clEnqueueBarrierWithWaitList = barrier;
}
