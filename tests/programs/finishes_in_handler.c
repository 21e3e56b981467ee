/* A signal handler keeps calling clFinish in the middle of enqueues. */
#include "setup.h"

#include <sys/time.h>

static volatile sig_atomic_t is_enqueuing;

static void on_alarm(int signal) {
    if (is_enqueuing) OK(clFinish(queue));
}

int main(void) {
    size_t global = 1;
    set_up(0);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50 * SLOWDOWN}, {0, 50}}, NULL);
    is_enqueuing = 1;
    for (int i = 0; i < 300000; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    is_enqueuing = 0;
    OK(clFinish(queue));
}
