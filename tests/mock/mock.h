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

extern cl_icd_dispatch dispatch;
extern struct _cl_platform_id platforms[2];

extern int is_costly;

int has_fault(const char *name);
void cost(cl_ulong nanoseconds);
cl_int answer(const void *value, size_t length, size_t room, void *out, size_t *length_out);
void *created(size_t size, cl_int *status);
void *refused(cl_int error, cl_int *status);

void add_queue_functions(void);
cl_int enqueue(cl_command_queue queue, cl_ulong duration, cl_event *event);
cl_int start_commands(cl_command_queue queue);

void add_program_functions(void);

int has_vendor(void);
void add_vendor_functions(void);
cl_int vendor_device_info(cl_device_info name, ANSWER);

void *extension_function(cl_platform_id platform, const char *name);
