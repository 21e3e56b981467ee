/* Makes calls from a signal handler that keeps interrupting other calls. Prints how many. */
#include "setup.h"

#include <sys/time.h>

static volatile int handled;

static void on_alarm(int signal) {
    clFlush(queue);
    handled++;
}

int main(void) {
    set_up(0);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100 * SLOWDOWN}, {0, 100}}, NULL);
    mark_many(200000);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", handled);
}
