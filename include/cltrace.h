/* Marks named ranges of an application's time, which cltrace shows in its summary and timelines.
 * Untraced, the calls do nothing. There is no library to link with; before glibc 2.34, add -ldl.
 *
 *     cltrace_range_begin("assemble");
 *     ...
 *     cltrace_range_end();
 *
 * Ranges nest, and each belongs to the thread that began it. The name is copied.
 */
#ifndef CLTRACE_H
#define CLTRACE_H

#ifdef __linux__
#include <dlfcn.h>

typedef void (*cltrace_marker)(const char *name);

static __inline__ void cltrace_unmarked(const char *name) {
    (void)name;
}

/* Begins a range, or ends the innermost one if `name` is null. */
static __inline__ void cltrace_mark(const char *name) {
    static cltrace_marker known;
    cltrace_marker marker = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!marker) {
        /* A null handle is RTLD_DEFAULT, which only _GNU_SOURCE would declare. */
        void *found = dlsym((void *)0, "cltrace_mark_range");
        marker = cltrace_unmarked;
        if (found) __builtin_memcpy(&marker, &found, sizeof marker);
        else dlerror();
        __atomic_store_n(&known, marker, __ATOMIC_RELAXED);
    }
    marker(name);
}
#else
#define cltrace_mark(name) ((void)(name))
#endif

static __inline__ void cltrace_range_begin(const char *name) {
    cltrace_mark(name ? name : "");
}

static __inline__ void cltrace_range_end(void) {
    cltrace_mark((const char *)0);
}

#ifdef __cplusplus
namespace cltrace {
/* A range that lasts as long as this object. */
class Range {
    Range(const Range &);
    Range &operator=(const Range &);

  public:
    explicit Range(const char *name) { cltrace_range_begin(name); }
    ~Range() { cltrace_range_end(); }
};
}
#endif

#endif
