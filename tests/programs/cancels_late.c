/* Cancels a thread with a signal that arrives only after the tracer has disabled cancellation, as happens
   when pthread_cancel looks at the thread just before that. Link with -rdynamic. */
#include "setup.h"

#include <signal.h>
#include <sys/syscall.h>

enum { SIGCANCEL = 32 };

static __thread int is_doomed;
static int survived;

/* The tracer calls this at the start of each slow path. */
int pthread_sigmask(int how, const sigset_t *mask, sigset_t *old) {
    if (is_doomed) {
        is_doomed = 0;
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGCANCEL);
        pthread_cancel(pthread_self());
        survived++;
    }
    return syscall(SYS_rt_sigprocmask, how, mask, old, 8) ? -1 : 0;
}

static void *spin(void *unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    clFlush(queue);
    for (is_doomed = 1;;) clFlush(queue);
    return NULL;
}

static void *rest(void *unused) {
    for (;;) pause();
    return NULL;
}

int main(void) {
    pthread_t thread;
    void *result;
    set_up(0);
    /* The first pthread_cancel installs the signal's handler. */
    REQUIRE(pthread_create(&thread, NULL, rest, NULL) == 0);
    pthread_cancel(thread);
    pthread_join(thread, NULL);

    REQUIRE(pthread_create(&thread, NULL, spin, NULL) == 0);
    pthread_join(thread, &result);
    REQUIRE(result == PTHREAD_CANCELED);
    mark_many(10);
    printf("%d\n", survived);
}
