/* Forks 500 times from a signal handler that interrupts calls. Each child returns into its call. */
#include "setup.h"

#include <sys/wait.h>

static volatile int children, is_child;

static void on_alarm(int signal) {
    int status;
    if (fork() == 0) {
        is_child = 1;
        return;
    }
    REQUIRE(wait(&status) > 0 && status == 0);
    if (++children < 500) ualarm(200, 0);
}

int main(void) {
    set_up(0);
    signal(SIGALRM, on_alarm);
    ualarm(200, 0);
    while (children < 500 && !is_child) mark(0);
}
