/* Calls exit from a signal handler, most likely while malloc holds its lock. */
#include "setup.h"

static void on_alarm(int signal) {
    exit(0);
}

int main(void) {
    set_up(0);
    mark_many(10);
    signal(SIGALRM, on_alarm);
    ualarm(5000, 0);
    for (;;) {
        void *volatile block = malloc(5000);
        free(block);
    }
}
