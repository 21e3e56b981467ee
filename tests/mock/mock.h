/* What the parts of the mock driver share. driver.c lists its switches. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

/* The last parameters of every query, and two ways to answer one. */
#define ANSWER size_t room, void *out, size_t *length
#define GIVE(value) answer(&(value), sizeof(value), room, out, length)
#define GIVE_TEXT(text) answer(text, strlen(text) + 1, room, out, length)

/* The last parameters of every enqueue. */
#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event

struct object {
    cl_icd_dispatch *dispatch;
    atomic_uint references;
};

struct _cl_platform_id {
    struct object object;
    cl_version command_buffer;
};

struct _cl_device_id {
    struct object object;
};

struct _cl_context {
    struct object object;
    cl_device_id device;
};

struct _cl_kernel {
    struct object object;
    char name[64];
    cl_program program;
    size_t fetches;
};

struct _cl_mem {
    struct object object;
    size_t bytes_in_host;
};

/* The times of queues and events are the host's. Only a query turns them into the device's. */
struct _cl_command_queue {
    struct object object;
    cl_context context;
    cl_device_id device;
    cl_command_queue_properties properties;
    /* Counts of commands. */
    cl_ulong enqueued, started, waited_for;
    /* The end of the last command that all later ones wait for, and the latest end of any. */
    cl_ulong idle_from, done_at;
};

enum { QUEUED, SUBMIT, START, END };

struct _cl_event {
    struct object object;
    /* Null in a user event. */
    cl_command_queue queue;
    cl_ulong position, times[4], duration;
    atomic_int has_times;
    int holds_later_ones, is_profiled;
    long thread;
    cl_event *awaited, next_held;
    size_t awaited_count;
    void (*notify)(cl_event, cl_int, void *), (*destructor)(cl_mem, void *);
    void *notify_data, *destructor_data;
    cl_event next_to_notify;
};

struct work {
    cl_ulong duration;
    cl_bool blocks;
    enum ordering { PLAIN, MARKER, BARRIER } ordering;
};

extern struct prices {
    cl_ulong enqueue, event, profiled, timed, query, early_query, start, gap, wait, build, buffer;
} prices;

extern cl_icd_dispatch dispatch;
extern struct _cl_platform_id platforms[2];

extern int is_costly, queries_block, is_clock_virtual;

int has_fault(const char *name);
cl_int answer(const void *value, size_t length, size_t room, void *out, size_t *length_out);
void *created(size_t size, cl_int *status);
void *refused(cl_int error, cl_int *status);

void set_prices(void);
cl_ulong host_time(void);
void wait_until(cl_ulong time);
void pay(cl_ulong nanoseconds);
/* Lets other threads run, until one of them may have set a user event. */
void await_news(void);
void announce_news(void);

void add_queue_functions(void);
cl_int start_commands(cl_command_queue queue);

void add_schedule_functions(void);
cl_int submit(cl_command_queue queue, struct work work, EVENTS);
/* A command that waits for nothing but its queue. */
cl_int enqueue(cl_command_queue queue, cl_ulong duration, cl_event *event);
/* Blocks while a user event holds back one of the queue's commands, and returns when the last one ends. */
cl_ulong await_times(cl_command_queue queue);

void add_event_functions(void);
cl_event new_event(const struct _cl_event *draft);
cl_int release_event(cl_event event);
void await_command(cl_event command);

void add_program_functions(void);

int has_vendor(void);
void add_vendor_functions(void);
cl_int vendor_device_info(cl_device_info name, ANSWER);

void *extension_function(cl_platform_id platform, const char *name);
