/* Prints what a tracer could disturb: errno, signals, descriptors and dlerror. */
#include "setup.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>

int main(void) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    set_up(0);
    dlopen("libabsent.so", RTLD_NOW);
    for (int i = 0; i < 100000; i++) {
        errno = ENOTTY;
        mark(i);
        REQUIRE(errno == ENOTTY);
        clFlush(queue);
        REQUIRE(errno == EDOM);
    }
    puts(dlerror());
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        printf("signal %d: %d %p\n", signal, sigismember(&mask, signal), action.sa_handler);
    }
    for (int fd = 0; fd < 4096; fd++)
        if (fcntl(fd, F_GETFD) >= 0) printf("descriptor %d\n", fd);
    /* A thread of the tracer's that did not block this would die of it. */
    kill(getpid(), SIGUSR1);
    usleep(20000);
    printf("%d\n", sigwaitinfo(&mask, NULL));
}
