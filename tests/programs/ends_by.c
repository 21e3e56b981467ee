/* Makes 5000 numbered calls, then ends in the way that its argument names, within a call. */
#include "setup.h"

static void end(cl_program building, void *how) {
    if (!strcmp(how, "kill")) kill(getpid(), SIGKILL);
    if (!strcmp(how, "interrupt")) kill(getpid(), SIGINT);
    if (!strcmp(how, "segfault")) *(volatile int *)0 = 0;
    if (!strcmp(how, "abort")) abort();
    if (!strcmp(how, "_exit")) _exit(3);
    if (!strcmp(how, "exit")) exit(4);
    if (!strcmp(how, "exec")) execl("/bin/sh", "sh", "-c", "exit 5", NULL);
}

int main(int argc, char **argv) {
    set_up(0);
    mark_many(5000);
    clBuildProgram(program, 0, NULL, "-DLAST", end, argv[1]);
}
