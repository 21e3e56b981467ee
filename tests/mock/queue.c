/* The mock driver's queues and events. A kernel takes a nanosecond for each work-item, and a
 * transfer one for each byte. MOCK_FAULTS switches on the habits of AMD's and Intel's GPU drivers:
 *
 *     intel-callbacks           a query of an event runs its callback, on the thread that asks
 *     intel-callbacks-of-all    and those of all other events that have ended
 *     intel-destructors         a buffer's destructor waits for the last release of the latest event
 *     intel-early               START lies 50 ns before SUBMIT
 *     intel-failures            every third command fails, and never gets times
 *     amd-slept                 START and END count an hour for which the machine was suspended
 *     amd-sleeps                they gain an hour after every 100 commands
 *     unmaps                    an event's page is unmapped with its last reference
 *
 * Both drivers flush a queue when asked for the status of an unfinished event. `report` counts those
 * queries as flushes.
 */
#include "mock.h"

#include <sys/mman.h>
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
    void (*notify)(cl_event, cl_int, void *), (*destructor)(cl_mem, void *);
    void *notify_data, *destructor_data;
    cl_event next_to_notify;
};

static atomic_long events_made, events_alive, most_alive, waits, callbacks, releases_in_callbacks, flushes;
static _Atomic(cl_event) latest;
static cl_event to_notify;
static _Thread_local int in_callback;

static cl_ulong device_time(void) {
    static const cl_ulong origin = 1700000000000000000;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    cl_ulong host = now.tv_sec * 1000000000ull + now.tv_nsec;
    return origin + host + (has_fault("drift") ? host / 500 : 0);
}

void cost(cl_ulong nanoseconds) {
    for (cl_ulong until = is_costly ? device_time() + nanoseconds : 0; until && device_time() < until;) continue;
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
    cl_ulong ready = queued + (is_costly ? 500000 : 200), free = queue->idle_from + is_costly * 100000;
    cl_ulong start = ready > free ? ready : free;
    cl_ulong end = queue->done_at = start + duration;
    queue->idle_from = has_fault("overlap") ? end - duration / 2 : end;
    queue->enqueued++;
    if (!has_fault("lazy")) start_commands(queue);
    if (!out) return CL_SUCCESS;
    cl_event event = latest = *out = has_fault("unmaps")
        ? mmap(NULL, sizeof *event, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        : malloc(sizeof *event);
    *event = (struct _cl_event){{&dispatch, 1}, queue, queue->enqueued, {queued, queued + 100, start, end}};
    if (has_fault("backward") && event->position % 3 == 0) event->times[2] = end + 1;
    if (has_fault("intel-early")) event->times[1] = start + 50;
    events_made++;
    if (++events_alive > most_alive) most_alive = events_alive;
    return CL_SUCCESS;
}

static int is_complete(cl_event event) {
    return event->position <= event->queue->started && device_time() >= event->times[3];
}

static int has_failed(cl_event event) {
    return has_fault("intel-failures") && event->position % 3 == 0 && is_complete(event);
}

static cl_int release_event(cl_event event) {
    releases_in_callbacks += in_callback;
    if (--event->object.references > 0) return CL_SUCCESS;
    events_alive--;
    atomic_compare_exchange_strong(&latest, &(cl_event){event}, NULL);
    if (event->destructor) event->destructor(NULL, event->destructor_data);
    has_fault("unmaps") ? (void)munmap(event, sizeof *event) : free(event);
    return CL_SUCCESS;
}

/* Runs the callback of one event that has ended, or with a null of all. */
static void run_callbacks(cl_event only) {
    for (cl_event *link = &to_notify, event; (event = *link);) {
        if ((only && event != only) || !is_complete(event)) {
            link = &event->next_to_notify;
            continue;
        }
        *link = event->next_to_notify;
        event->notify(event, CL_COMPLETE, event->notify_data);
        release_event(event);
    }
}

static void begin_query(cl_event event) {
    for (cl_ulong until = has_fault("slow-queries") ? device_time() + 5000 : 0; until && device_time() < until;) continue;
    if (to_notify) run_callbacks(has_fault("intel-callbacks-of-all") ? NULL : event);
}

static cl_int wait_until(cl_command_queue queue, cl_ulong time) {
    waits++;
    start_commands(queue);
    while (device_time() < time) continue;
    run_callbacks(NULL);
    return CL_SUCCESS;
}

static cl_int finish(cl_command_queue queue) {
    return wait_until(queue, queue->done_at);
}

static cl_int wait_for_events(cl_uint count, const cl_event *list) {
    if (count > 100) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) wait_until(list[i]->queue, list[i]->times[3]);
    return count && has_failed(list[0]) ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, EVENTS) {
    if (!kernel) return CL_INVALID_KERNEL;
    if (dimensions != 1) return CL_INVALID_WORK_DIMENSION;
    if (!queue->enqueued && has_fault("compiles-late")) queue->idle_from = device_time() + 300000000;
    size_t waste = is_costly && local && *local < 32 ? 32 / *local : 1;
    return enqueue(queue, global[0] * waste + kernel->fetches, event);
}

static cl_int transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                       size_t size, void *host, EVENTS) {
    enqueue(queue, size, event);
    return blocking ? finish(queue) : CL_SUCCESS;
}

static cl_int marker(cl_command_queue queue, cl_event *event) {
    return event ? enqueue(queue, 0, event) : CL_INVALID_VALUE;
}

static cl_int event_info(cl_event event, cl_event_info name, ANSWER) {
    cl_uint references = event->object.references;
    if (name == CL_EVENT_COMMAND_QUEUE) return GIVE(event->queue);
    if (name == CL_EVENT_REFERENCE_COUNT) return GIVE(references);
    begin_query(event);
    cl_int status = has_failed(event) ? CL_OUT_OF_RESOURCES : is_complete(event) ? CL_COMPLETE : CL_QUEUED;
    flushes += status == CL_QUEUED;
    return name == CL_EVENT_COMMAND_EXECUTION_STATUS ? GIVE(status) : CL_INVALID_VALUE;
}

static cl_int profiling_info(cl_event event, cl_profiling_info name, ANSWER) {
    begin_query(event);
    if (!is_complete(event) || has_failed(event) || !(event->queue->properties & CL_QUEUE_PROFILING_ENABLE))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    cl_uint stage = name - CL_PROFILING_COMMAND_QUEUED;
    if (stage >= 4) return CL_INVALID_VALUE;
    cl_ulong hours = has_fault("amd-slept") + (has_fault("amd-sleeps") ? event->position / 100 : 0);
    cl_ulong time = event->times[stage] + (stage >= 2 ? hours * 3600000000000 : 0);
    return GIVE(time);
}

static cl_int set_callback(cl_event event, cl_int type, void (*notify)(cl_event, cl_int, void *),
                           void *data) {
    if (type != CL_COMPLETE) return CL_INVALID_VALUE;
    callbacks++;
    if (has_fault("intel-callbacks")) {
        event->object.references++;
        event->notify = notify, event->notify_data = data, event->next_to_notify = to_notify;
        to_notify = event;
        return CL_SUCCESS;
    }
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

static void (*destructor)(cl_mem, void *);
static void *destructor_data;

static cl_int set_destructor(cl_mem buffer, void (*notify)(cl_mem, void *), void *data) {
    destructor = notify, destructor_data = data;
    return CL_SUCCESS;
}

static cl_int release_buffer(cl_mem buffer) {
    cl_event holder = latest;
    if (holder) holder->destructor = destructor, holder->destructor_data = destructor_data;
    else destructor(buffer, destructor_data);
    return CL_SUCCESS;
}

/* A queue is never freed, because its events point to it. */
static cl_int release_queue(cl_command_queue queue) {
    return start_commands(queue);
}

static void report(void) {
    fprintf(stderr, "mock: made=%ld alive=%ld most=%ld waits=%ld callbacks=%ld inside=%ld flushes=%ld\n",
            events_made, events_alive, most_alive, waits, callbacks, releases_in_callbacks, flushes);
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
    if (has_fault("intel-destructors")) {
        dispatch.clSetMemObjectDestructorCallback = set_destructor;
        dispatch.clReleaseMemObject = release_buffer;
    }
    if (has_fault("report")) atexit(report);
}
