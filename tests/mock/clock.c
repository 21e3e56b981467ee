/* A virtual clock, to be preloaded. driver.c says what it promises.
 *
 * It replaces clock_gettime, and hides the kernel's clock source so that the tracer does not read the
 * processor's counter. The application's threads take turns: one runs until it sleeps or blocks, and
 * then the one that is due first takes over and moves the clock to that time. */
#define _GNU_SOURCE
#include "clock.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ({ static typeof(&name) real; real ? real : (real = dlsym(RTLD_NEXT, #name)); })
#define THREAD_LOCAL static _Thread_local __attribute__((tls_model("initial-exec")))
#define SECOND 1000000000ull
#define NEVER UINT64_MAX

/* In nanoseconds: reading the clock, sched_yield, and starting or waking another thread. */
enum { READ = 20, YIELD = 1000, WAKE = 1000 };
/* A thread that spins on the clock lets the others run after so many reads. */
enum { READS_IN_A_TURN = 1000 };

struct thread {
    struct thread *next;
    pthread_t id;
    uint64_t due, ticket;
    const void *blocked_on;
    atomic_uint has_turn;
    unsigned reads, destructor_rounds;
    void *(*run)(void *), *argument;
};

static _Atomic uint64_t now = 1000 * SECOND, wakes;
static uint64_t wall_offset, tickets;
static pthread_key_t thread_end;
/* Guards `threads` and `running`, which threads that take no turns touch too. */
static atomic_flag is_locked;
static struct thread *threads, *running;
/* Null in a thread that takes no turns, as the tracer's writer. */
THREAD_LOCAL struct thread *self;

static void lock(void) {
    while (atomic_flag_test_and_set(&is_locked)) syscall(SYS_sched_yield);
}

/* Gives the turn, if it is free, to the thread that is due first, and of equals to the oldest request. */
static void dispatch_and_unlock(void) {
    struct thread *first = NULL;
    for (struct thread *it = running ? NULL : threads; it; it = it->next)
        if (it->due != NEVER && (!first || it->due < first->due || (it->due == first->due && it->ticket < first->ticket)))
            first = it;
    if (first) {
        running = first;
        if (first->due > now) now = first->due;
        first->has_turn = 1;
        if (first != self) syscall(SYS_futex, &first->has_turn, FUTEX_WAKE_PRIVATE, 1);
    }
    atomic_flag_clear(&is_locked);
}

static void await_turn(void) {
    int error = errno;
    while (!self->has_turn) syscall(SYS_futex, &self->has_turn, FUTEX_WAIT_PRIVATE, 0, NULL);
    self->reads = 0;
    errno = error;
}

/* The caller holds the lock. */
static void pass_turn(uint64_t due, const void *blocked_on) {
    self->due = due, self->ticket = ++tickets, self->blocked_on = blocked_on, self->has_turn = 0;
    running = NULL;
    dispatch_and_unlock();
    await_turn();
}

static void add(struct thread *thread) {
    lock();
    thread->due = now + WAKE, thread->ticket = ++tickets, thread->next = threads;
    threads = thread;
    dispatch_and_unlock();
}

static void begin(struct thread *thread) {
    pthread_setspecific(thread_end, self = thread);
    await_turn();
}

/* Makes the calling thread take turns from now on. */
static void enter(void) {
    if (self) return;
    struct thread *thread = calloc(1, sizeof *thread);
    thread->id = pthread_self();
    add(thread);
    begin(thread);
}

static void leave(void *unused) {
    /* The other destructors of this thread still run on its turn. */
    if (++self->destructor_rounds < 4) return (void)pthread_setspecific(thread_end, self);
    mock_clock_wake(&threads);
    lock();
    struct thread *ended = self, **link = &threads;
    while (*link != ended) link = &(*link)->next;
    *link = ended->next;
    running = self = NULL;
    dispatch_and_unlock();
    free(ended);
}

static void forget_other_threads(void) {
    atomic_flag_clear(&is_locked);
    threads = running = self;
    if (self) self->next = NULL;
}

/* `cltrace` itself inherits LD_PRELOAD from a test, and keeps the real time. */
static int is_on(void) {
    static enum { UNKNOWN, OFF, ON } state;
    if (state != UNKNOWN) return state == ON;
    state = strncmp(program_invocation_short_name, "cltrace", 7) ? ON : OFF;
    if (state == OFF) return 0;
    struct timespec wall;
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &wall);
    wall_offset = wall.tv_sec * SECOND + wall.tv_nsec - now;
    pthread_key_create(&thread_end, leave);
    pthread_atfork(NULL, NULL, forget_other_threads);
    enter();
    return 1;
}

__attribute__((constructor)) static void load(void) {
    is_on();
}

uint64_t mock_clock_now(void) {
    return is_on() ? now : 0;
}

void mock_clock_sleep(uint64_t nanoseconds) {
    enter();
    lock();
    pass_turn(now + nanoseconds, NULL);
}

/* Returns at once if there has been a wake since `seen`. */
static void block(const void *on, uint64_t seen) {
    lock();
    pass_turn(wakes == seen ? NEVER : now, on);
}

void mock_clock_block(const void *on) {
    enter();
    block(on, wakes);
}

void mock_clock_wake(const void *on) {
    lock();
    wakes++;
    for (struct thread *it = threads; it; it = it->next)
        if (it->due == NEVER && it->blocked_on == on) it->due = now + WAKE;
    dispatch_and_unlock();
}

static int takes_turns(void) {
    return is_on() && self;
}

/* The writer reads the clock several times for one anchor, while the application moves it. Each value
 * is therefore repeated, so that some of the writer's tries see no change at all. */
static uint64_t read_from_outside(void) {
    THREAD_LOCAL uint64_t held, reads;
    if (reads++ % 8 == 0) held = now > held ? now : held + 1;
    return held;
}

int clock_gettime(clockid_t clock, struct timespec *out) {
    int is_wall = clock == CLOCK_REALTIME;
    if (!is_on() || !(is_wall || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_BOOTTIME))
        return REAL(clock_gettime)(clock, out);
    if (self && ++self->reads == READS_IN_A_TURN) mock_clock_sleep(0);
    uint64_t time = (self ? now += READ : read_from_outside()) + (is_wall ? wall_offset : 0);
    *out = (struct timespec){time / SECOND, time % SECOND};
    return 0;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    if (is_on() && strstr(path, "/current_clocksource")) return errno = ENOENT, -1;
    return REAL(open64)(path, flags, mode);
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    if (!takes_turns()) return REAL(clock_nanosleep)(clock, flags, time, left);
    uint64_t until = time->tv_sec * SECOND + time->tv_nsec;
    uint64_t from = flags & TIMER_ABSTIME ? now + (clock == CLOCK_REALTIME ? wall_offset : 0) : 0;
    mock_clock_sleep(until > from ? until - from : 0);
    return 0;
}

int nanosleep(const struct timespec *time, struct timespec *left) {
    return takes_turns() ? clock_nanosleep(CLOCK_MONOTONIC, 0, time, left) : REAL(nanosleep)(time, left);
}

int usleep(useconds_t microseconds) {
    return takes_turns() ? mock_clock_sleep(microseconds * 1000ull), 0 : REAL(usleep)(microseconds);
}

unsigned sleep(unsigned seconds) {
    return takes_turns() ? mock_clock_sleep(seconds * SECOND), 0 : REAL(sleep)(seconds);
}

int sched_yield(void) {
    return takes_turns() ? mock_clock_sleep(YIELD), 0 : syscall(SYS_sched_yield);
}

static void *run_thread(void *thread) {
    begin(thread);
    return self->run(self->argument);
}

int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    Dl_info owner;
    if (!is_on() || (dladdr(run, &owner) && strstr(owner.dli_fname, "libcltrace")))
        return REAL(pthread_create)(id, attributes, run, argument);
    struct thread *thread = calloc(1, sizeof *thread);
    thread->run = run, thread->argument = argument;
    int error = REAL(pthread_create)(id, attributes, run_thread, thread);
    if (error) return free(thread), error;
    thread->id = *id;
    add(thread);
    return 0;
}

static int has_ended(pthread_t id) {
    lock();
    struct thread *it = threads;
    while (it && it->id != id) it = it->next;
    atomic_flag_clear(&is_locked);
    return !it;
}

#define BLOCK_UNTIL(condition, on) for (uint64_t seen; seen = wakes, !(condition);) block(on, seen)

int pthread_join(pthread_t id, void **result) {
    if (takes_turns()) BLOCK_UNTIL(has_ended(id), &threads);
    return REAL(pthread_join)(id, result);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (!takes_turns()) return REAL(pthread_mutex_lock)(mutex);
    int error;
    BLOCK_UNTIL((error = pthread_mutex_trylock(mutex)) != EBUSY, mutex);
    return error;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    int error = REAL(pthread_mutex_unlock)(mutex);
    if (is_on()) mock_clock_wake(mutex);
    return error;
}

int sem_wait(sem_t *semaphore) {
    if (!takes_turns()) return REAL(sem_wait)(semaphore);
    BLOCK_UNTIL(!sem_trywait(semaphore), semaphore);
    return 0;
}

int sem_post(sem_t *semaphore) {
    int result = REAL(sem_post)(semaphore);
    if (is_on()) mock_clock_wake(semaphore);
    return result;
}
