/* The mock driver's events: their queries, their callbacks, and waits for them. MOCK_FAULTS switches on
 * the habits of AMD's and Intel's GPU drivers:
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

#include <pthread.h>
#include <sys/mman.h>

static atomic_long events_made, events_alive, most_alive, waits, callbacks, releases_in_callbacks, flushes, queries;
static _Atomic(cl_event) latest;
static cl_event to_notify;
static _Thread_local int in_callback;

cl_event new_event(const struct _cl_event *draft) {
    cl_event event = has_fault("unmaps")
        ? mmap(NULL, sizeof *event, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        : malloc(sizeof *event);
    memcpy(event, draft, sizeof *event);
    events_made++;
    if (++events_alive > most_alive) most_alive = events_alive;
    return latest = event;
}

static int is_complete(cl_event event) {
    int has_started = !event->queue || event->position <= event->queue->started;
    return event->has_times && has_started && host_time() >= event->times[END];
}

static int has_failed(cl_event event) {
    return has_fault("intel-failures") && event->queue && event->position % 3 == 0 && is_complete(event);
}

static cl_int retain_event(cl_event event) {
    event->object.references++;
    return CL_SUCCESS;
}

cl_int release_event(cl_event event) {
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

/* Blocks until the command at `position` of a queue has ended, at `end`. A user event has no queue. */
static void block(cl_command_queue queue, cl_ulong position, cl_ulong end) {
    waits++;
    if (queue) start_commands(queue);
    wait_until(end);
    if (queue && position > queue->waited_for) queue->waited_for = position;
}

static void block_on(cl_event event) {
    while (!event->has_times) await_news();
    block(event->queue, event->position, event->times[END]);
}

static void end_wait(void) {
    pay(prices.wait);
    run_callbacks(NULL);
}

void await_command(cl_event command) {
    block_on(command);
    end_wait();
}

static cl_int finish(cl_command_queue queue) {
    cl_ulong position = queue->enqueued;
    block(queue, position, await_times(queue));
    end_wait();
    return CL_SUCCESS;
}

static cl_int wait_for_events(cl_uint count, const cl_event *list) {
    if (count > 1000000) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) block_on(list[i]);
    end_wait();
    return count && has_failed(list[0]) ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

static void begin_query(cl_event event) {
    if (queries_block && event->has_times && host_time() >= event->times[START]) wait_until(event->times[END]);
    pay(event->queue && event->position > event->queue->waited_for ? prices.early_query : prices.query);
    if (to_notify) run_callbacks(has_fault("intel-callbacks-of-all") ? NULL : event);
}

static cl_int event_info(cl_event event, cl_event_info name, ANSWER) {
    cl_uint references = event->object.references;
    queries++;
    if (name == CL_EVENT_COMMAND_QUEUE) return GIVE(event->queue);
    if (name == CL_EVENT_REFERENCE_COUNT) return GIVE(references);
    begin_query(event);
    cl_int status = has_failed(event) ? CL_OUT_OF_RESOURCES : is_complete(event) ? CL_COMPLETE : CL_QUEUED;
    flushes += status == CL_QUEUED;
    return name == CL_EVENT_COMMAND_EXECUTION_STATUS ? GIVE(status) : CL_INVALID_VALUE;
}

static cl_ulong device_time(cl_ulong host) {
    return 1700000000000000000 + host + (has_fault("drift") ? host / 500 : 0);
}

static cl_int profiling_info(cl_event event, cl_profiling_info name, ANSWER) {
    begin_query(event);
    if (!event->is_profiled || !is_complete(event) || has_failed(event)) return CL_PROFILING_INFO_NOT_AVAILABLE;
    cl_uint stage = name - CL_PROFILING_COMMAND_QUEUED;
    if (stage > END) return CL_INVALID_VALUE;
    /* A duration is the same on both clocks. */
    cl_ulong time = stage == END ? device_time(event->times[START]) + event->duration : device_time(event->times[stage]);
    if (stage == START && has_fault("backward") && event->position % 3 == 0) time += event->duration + 1;
    if (stage == SUBMIT && has_fault("intel-early")) time = device_time(event->times[START]) + 50;
    cl_ulong hours = has_fault("amd-slept") + (has_fault("amd-sleeps") ? event->position / 100 : 0);
    if (stage >= START) time += hours * 3600000000000;
    return GIVE(time);
}

struct callback {
    cl_event event;
    void (*notify)(cl_event, cl_int, void *);
    void *data;
};

static void *call_back(void *argument) {
    struct callback callback = *(struct callback *)argument;
    free(argument);
    block_on(callback.event);
    in_callback++;
    callback.notify(callback.event, CL_COMPLETE, callback.data);
    in_callback--;
    release_event(callback.event);
    return NULL;
}

/* On the virtual clock a callback runs on a thread of the driver's. Otherwise this call waits and runs it. */
static cl_int set_callback(cl_event event, cl_int type, void (*notify)(cl_event, cl_int, void *),
                           void *data) {
    if (type != CL_COMPLETE) return CL_INVALID_VALUE;
    callbacks++;
    retain_event(event);
    if (has_fault("intel-callbacks")) {
        event->notify = notify, event->notify_data = data, event->next_to_notify = to_notify;
        to_notify = event;
        return CL_SUCCESS;
    }
    struct callback *callback = malloc(sizeof *callback);
    *callback = (struct callback){event, notify, data};
    pthread_t thread;
    if (!is_clock_virtual) call_back(callback);
    else if (pthread_create(&thread, NULL, call_back, callback) || pthread_detach(thread)) abort();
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

static void report(void) {
    fprintf(stderr, "mock: made=%ld alive=%ld most=%ld waits=%ld callbacks=%ld inside=%ld flushes=%ld queries=%ld\n",
            events_made, events_alive, most_alive, waits, callbacks, releases_in_callbacks, flushes, queries);
    /* Real drivers are gone after their exit handlers, too. */
    memset(&dispatch, 0, sizeof dispatch);
}

void add_event_functions(void) {
    dispatch.clFinish = finish;
    dispatch.clWaitForEvents = wait_for_events;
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
