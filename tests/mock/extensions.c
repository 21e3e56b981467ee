/* The mock driver's extension functions. Each prints what reached it. */
#include "mock.h"

#include <stdarg.h>

static cl_int fill(const char *revision, size_t offset, size_t size, cl_sync_point_khr *point) {
    printf("fill %s %zu %zu\n", revision, offset, size);
    *point = 7;
    return CL_SUCCESS;
}

static cl_int early_fill(void *commands, cl_command_queue queue, cl_mem buffer, void *pattern,
                         size_t pattern_size, size_t offset, size_t size, cl_uint waits,
                         void *wait_list, cl_sync_point_khr *point, void *handle) {
    return fill("early", offset, size, point);
}

static cl_int late_fill(void *commands, cl_command_queue queue, void *properties, cl_mem buffer,
                        void *pattern, size_t pattern_size, size_t offset, size_t size,
                        cl_uint waits, void *wait_list, cl_sync_point_khr *point, void *handle) {
    return fill("late", offset, size, point);
}

static void *first_alloc(cl_context context, void *properties, size_t size, cl_uint alignment,
                         cl_int *status) {
    printf("first alloc %zu\n", size);
    return created(size, status);
}

static void *second_alloc(cl_context context, void *properties, size_t size, cl_uint alignment,
                          cl_int *status) {
    printf("second alloc %zu\n", size);
    return created(size, status);
}

static cl_int usm_copy(cl_command_queue queue, cl_bool blocking, void *to, void *from, size_t size,
                       EVENTS) {
    return enqueue(queue, size, event);
}

static cl_int write_tile(cl_command_queue queue, void *tile, size_t length, cl_mem target, size_t at,
                         cl_bool waits_for_it, EVENTS) {
    enqueue(queue, length, event);
    return waits_for_it ? dispatch.clFinish(queue) : CL_SUCCESS;
}

static void *create_semaphore(cl_context context, const cl_ulong *properties, cl_int *status) {
    return created(sizeof(struct object), status);
}

static double unknown(double first, int second) {
    return first * second;
}

/* Takes and returns what no function of the registry does. */
struct pair {
    long sum;
    double product;
};

static struct pair mix(long a, long b, long c, long d, long e, long f, long g, double x, long count, ...) {
    struct pair result = {a + b + c + d + e + f + g, x};
    va_list rest;
    va_start(rest, count);
    while (count--) result.sum += va_arg(rest, long), result.product *= va_arg(rest, double);
    va_end(rest);
    return result;
}

void *extension_function(cl_platform_id platform, const char *name) {
    if (!strcmp(name, "clCommandFillBufferKHR"))
        return platform->command_buffer < CL_MAKE_VERSION(0, 9, 5) ? (void *)early_fill : late_fill;
    if (!strcmp(name, "clHostMemAllocINTEL")) return platform == platforms ? first_alloc : second_alloc;
    if (!strcmp(name, "clEnqueueMemcpyINTEL")) return usm_copy;
    if (!strcmp(name, "clCreateSemaphoreWithPropertiesKHR")) return create_semaphore;
    if (!strcmp(name, "clEnqueueWriteTileMOCK")) return write_tile;
    if (!strcmp(name, "clEnqueueMixMOCK")) return mix;
    return strncmp(name, "clMultiplyMOCK", 14) ? NULL : unknown;
}
