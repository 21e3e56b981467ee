/* The mock driver's queues and events. A kernel takes a nanosecond for each work-item, and a
 * transfer one for each byte. */
#include "mock.h"

#include <time.h>

struct _cl_command_queue {
    struct object object;
    cl_device_id device;
    cl_command_queue_properties properties;
    cl_ulong enqueued, started, idle_from, done_at;
};

struct _cl_event {
    struct object object;
    cl_command_queue queue;
    cl_ulong position, times[4];
};

static atomic_long events_made, events_alive, most_alive, waits, callbacks, releases_in_callbacks;
static _Thread_local int in_callback;

static cl_ulong device_time(void) {
    static const cl_ulong origin = 1700000000000000000;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    cl_ulong host = now.tv_sec * 1000000000ull + now.tv_nsec;
    return origin + host + (has_fault("drift") ? host / 500 : 0);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status) {
    if (has_fault("no-profiling") && properties & CL_QUEUE_PROFILING_ENABLE)
        return refused(CL_INVALID_QUEUE_PROPERTIES, status);
    cl_command_queue queue = created(sizeof *queue, status);
    queue->device = device;
    queue->properties = properties;
    return queue;
}

static cl_int queue_info(cl_command_queue queue, cl_command_queue_info name, ANSWER) {
    if (name == CL_QUEUE_DEVICE) return GIVE(queue->device);
    return name == CL_QUEUE_PROPERTIES ? GIVE(queue->properties) : CL_INVALID_VALUE;
}

cl_int start_commands(cl_command_queue queue) {
    queue->started = queue->enqueued;
    return CL_SUCCESS;
}

cl_int enqueue(cl_command_queue queue, cl_ulong duration, cl_event *out) {
    cl_ulong queued = device_time();
    cl_ulong start = queued + 200 > queue->idle_from ? queued + 200 : queue->idle_from;
    cl_ulong end = queue->done_at = start + duration;
    queue->idle_from = has_fault("overlap") ? end - duration / 2 : end;
    queue->enqueued++;
    if (!has_fault("lazy")) start_commands(queue);
    if (!out) return CL_SUCCESS;
    cl_event event = *out = created(sizeof *event, NULL);
    *event = (struct _cl_event){event->object, queue, queue->enqueued, {queued, queued + 100, start, end}};
    if (has_fault("backward") && event->position % 3 == 0) event->times[2] = end + 1;
    events_made++;
    if (++events_alive > most_alive) most_alive = events_alive;
    return CL_SUCCESS;
}

static cl_int wait_until(cl_command_queue queue, cl_ulong time) {
    waits++;
    start_commands(queue);
    while (device_time() < time) continue;
    return CL_SUCCESS;
}

static cl_int finish(cl_command_queue queue) {
    return wait_until(queue, queue->done_at);
}

static cl_int wait_for_events(cl_uint count, const cl_event *list) {
    if (count > 100) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) wait_until(list[i]->queue, list[i]->times[3]);
    return CL_SUCCESS;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, EVENTS) {
    if (!kernel) return CL_INVALID_KERNEL;
    if (dimensions != 1) return CL_INVALID_WORK_DIMENSION;
    return enqueue(queue, global[0], event);
}

static cl_int transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                       size_t size, void *host, EVENTS) {
    enqueue(queue, size, event);
    return blocking ? finish(queue) : CL_SUCCESS;
}

static cl_int marker(cl_command_queue queue, cl_event *event) {
    return event ? enqueue(queue, 0, event) : CL_INVALID_VALUE;
}

static int is_complete(cl_event event) {
    return event->position <= event->queue->started && device_time() >= event->times[3];
}

static cl_int event_info(cl_event event, cl_event_info name, ANSWER) {
    for (cl_ulong until = has_fault("slow-queries") ? device_time() + 5000 : 0; until && device_time() < until;) continue;
    cl_int status = is_complete(event) ? CL_COMPLETE : CL_QUEUED;
    cl_uint references = event->object.references;
    if (name == CL_EVENT_COMMAND_QUEUE) return GIVE(event->queue);
    if (name == CL_EVENT_REFERENCE_COUNT) return GIVE(references);
    return name == CL_EVENT_COMMAND_EXECUTION_STATUS ? GIVE(status) : CL_INVALID_VALUE;
}

static cl_int profiling_info(cl_event event, cl_profiling_info name, ANSWER) {
    if (!is_complete(event) || !(event->queue->properties & CL_QUEUE_PROFILING_ENABLE))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    cl_uint stage = name - CL_PROFILING_COMMAND_QUEUED;
    return stage < 4 ? GIVE(event->times[stage]) : CL_INVALID_VALUE;
}

static cl_int set_callback(cl_event event, cl_int type, void (*notify)(cl_event, cl_int, void *),
                           void *data) {
    callbacks++;
    wait_until(event->queue, event->times[3]);
    in_callback++;
    notify(event, CL_COMPLETE, data);
    in_callback--;
    return CL_SUCCESS;
}

static cl_int retain_event(cl_event event) {
    event->object.references++;
    return CL_SUCCESS;
}

static cl_int release_event(cl_event event) {
    releases_in_callbacks += in_callback;
    if (--event->object.references == 0) {
        events_alive--;
        free(event);
    }
    return CL_SUCCESS;
}

/* A queue is never freed, because its events point to it. */
static cl_int release_queue(cl_command_queue queue) {
    return start_commands(queue);
}

static void report(void) {
    fprintf(stderr, "mock: made=%ld alive=%ld most=%ld waits=%ld callbacks=%ld inside=%ld\n",
            events_made, events_alive, most_alive, waits, callbacks, releases_in_callbacks);
    /* Real drivers are gone after their exit handlers, too. */
    memset(&dispatch, 0, sizeof dispatch);
}

void add_queue_functions(void) {
    dispatch.clCreateCommandQueue = create_queue;
    dispatch.clGetCommandQueueInfo = queue_info;
    dispatch.clReleaseCommandQueue = release_queue;
    dispatch.clFinish = finish;
    dispatch.clWaitForEvents = wait_for_events;
    dispatch.clEnqueueNDRangeKernel = launch;
    dispatch.clEnqueueReadBuffer = transfer;
    dispatch.clEnqueueWriteBuffer = (void *)transfer;
    dispatch.clEnqueueMarker = marker;
    dispatch.clGetEventInfo = event_info;
    dispatch.clGetEventProfilingInfo = has_fault("no-event-times") ? NULL : profiling_info;
    dispatch.clSetEventCallback = set_callback;
    dispatch.clRetainEvent = retain_event;
    dispatch.clReleaseEvent = release_event;
    if (has_fault("report")) atexit(report);
}
