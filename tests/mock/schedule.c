/* When the mock driver's commands run. A command gets its times as soon as those of all that it waits
 * for are known: at its enqueue, unless a user event holds it back. */
#include "mock.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The commands without times, in the order of their enqueues. Nothing is locked before the first user
 * event, so that signal handlers and forked children may enqueue. */
static cl_event held;
static atomic_int has_user_events;
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;
static int log_file = -1;

static cl_ulong later(cl_ulong one, cl_ulong other) {
    return one > other ? one : other;
}

static int is_in_order(cl_command_queue queue) {
    return !(queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

/* The earliest start of a command that waits for this event, whose times are known. */
static cl_ulong after(cl_event event) {
    return event->times[END] + (event->queue ? prices.gap : prices.start);
}

static void give_times(cl_event command) {
    cl_command_queue queue = command->queue;
    cl_ulong start = command->times[START], end = command->times[END] = start + command->duration;
    queue->done_at = later(queue->done_at, end);
    if (command->holds_later_ones)
        queue->idle_from = has_fault("overlap") ? end - command->duration / 2 : end;
    command->has_times = 1;
    if (log_file >= 0) dprintf(log_file, "%ld %lu %lu %lu\n", command->thread, command->times[QUEUED], start, end);
}

static void wait_for(cl_event command, cl_event other) {
    if (other->has_times) {
        command->times[START] = later(command->times[START], after(other));
        return;
    }
    command->awaited = realloc(command->awaited, ++command->awaited_count * sizeof other);
    command->awaited[command->awaited_count - 1] = other;
    other->object.references++;
}

/* Makes a command wait for what its queue and its wait list demand. */
static void order(cl_event command, enum ordering ordering, cl_uint waits, const cl_event *wait_list) {
    cl_command_queue queue = command->queue;
    int follows_all = ordering != PLAIN && !waits && !is_in_order(queue);
    command->holds_later_ones = ordering == BARRIER || is_in_order(queue);
    cl_ulong free = follows_all ? queue->done_at : queue->idle_from;
    command->times[START] = later(command->times[START], free + prices.gap);
    for (cl_uint i = 0; wait_list && i < waits; i++) wait_for(command, wait_list[i]);
    for (cl_event other = held; other; other = other->next_held)
        if (other->queue == queue && (follows_all || other->holds_later_ones)) wait_for(command, other);
}

cl_int submit(cl_command_queue queue, struct work work, cl_uint waits, const cl_event *wait_list, cl_event *out) {
    int is_profiled = out && queue->properties & CL_QUEUE_PROFILING_ENABLE;
    cl_ulong queued = host_time(), price = prices.enqueue + (out ? prices.event : 0) + (is_profiled ? prices.profiled : 0);
    pay(price);
    int locks = has_user_events;
    if (locks) pthread_mutex_lock(&held_lock);
    struct _cl_event draft = {{&dispatch, 1}, queue, ++queue->enqueued, {queued, queued + 100, queued + price + prices.start}};
    draft.is_profiled = is_profiled;
    draft.duration = work.duration + (out ? prices.timed : 0);
    if (log_file >= 0) draft.thread = syscall(SYS_gettid);
    order(&draft, work.ordering, waits, wait_list);
    if (!draft.awaited) give_times(&draft);
    if (!has_fault("lazy")) start_commands(queue);
    cl_event command = out || draft.awaited ? new_event(&draft) : &draft;
    if (draft.awaited) {
        cl_event *link = &held;
        while (*link) link = &(*link)->next_held;
        (*link = command)->object.references++;
    }
    if (locks) pthread_mutex_unlock(&held_lock);
    if (work.blocks) await_command(command);
    if (out) *out = command;
    else if (command != &draft) release_event(command);
    return CL_SUCCESS;
}

cl_int enqueue(cl_command_queue queue, cl_ulong duration, cl_event *event) {
    return submit(queue, (struct work){duration}, 0, NULL, event);
}

static int is_ready(cl_event command) {
    for (size_t i = 0; i < command->awaited_count; i++)
        if (!command->awaited[i]->has_times) return 0;
    return 1;
}

static cl_event create_user_event(cl_context context, cl_int *status) {
    has_user_events = 1;
    if (status) *status = CL_SUCCESS;
    return new_event(&(struct _cl_event){{&dispatch, 1}});
}

static cl_int set_user_event(cl_event event, cl_int status) {
    if (event->queue) return CL_INVALID_EVENT;
    if (status != CL_COMPLETE) return CL_INVALID_VALUE;
    if (event->has_times) return CL_INVALID_OPERATION;
    pthread_mutex_lock(&held_lock);
    event->times[END] = host_time();
    event->has_times = 1;
    /* A command waits only for earlier ones, so one pass frees all that can be freed. */
    for (cl_event *link = &held, command; (command = *link);) {
        if (!is_ready(command)) {
            link = &command->next_held;
            continue;
        }
        *link = command->next_held;
        for (size_t i = 0; i < command->awaited_count; i++) {
            wait_for(command, command->awaited[i]);
            release_event(command->awaited[i]);
        }
        free(command->awaited);
        give_times(command);
        release_event(command);
    }
    pthread_mutex_unlock(&held_lock);
    announce_news();
    return CL_SUCCESS;
}

cl_ulong await_times(cl_command_queue queue) {
    if (!has_user_events) return queue->done_at;
    struct _cl_event wait = {0};
    pthread_mutex_lock(&held_lock);
    cl_ulong end = queue->done_at;
    for (cl_event it = held; it; it = it->next_held)
        if (it->queue == queue) wait_for(&wait, it);
    pthread_mutex_unlock(&held_lock);
    while (!is_ready(&wait)) await_news();
    for (size_t i = 0; i < wait.awaited_count; i++) {
        end = later(end, wait.awaited[i]->times[END]);
        release_event(wait.awaited[i]);
    }
    free(wait.awaited);
    return end;
}

void add_schedule_functions(void) {
    dispatch.clCreateUserEvent = create_user_event;
    dispatch.clSetUserEventStatus = set_user_event;
    if (getenv("MOCK_SCHEDULE")) log_file = open(getenv("MOCK_SCHEDULE"), O_WRONLY | O_CREAT | O_TRUNC, 0666);
}
