/* Drops its descriptors, directory and environment, before its first call and again after it, and
 * fills the freed numbers with a file of its own. */
#include "setup.h"

#include <fcntl.h>

static void detach(const char *own_file) {
    for (int fd = 0; fd < 4096; fd++) close(fd);
    REQUIRE(open(own_file, O_WRONLY | O_CREAT | O_APPEND, 0600) == 0);
    for (int fd = 1; fd < 1000; fd++) dup2(0, fd);
}

int main(int argc, char **argv) {
    char *vendors = strdup(getenv("OCL_ICD_VENDORS"));
    REQUIRE(chdir("/") == 0);
    clearenv();
    setenv("OCL_ICD_VENDORS", vendors, 1);
    setenv("CLTRACE_OUTPT", "provokes a warning", 1);
    detach(argv[1]);
    set_up(0);
    for (int i = 0; i < 50000; i++) {
        if (i % 10000 == 5000) detach(argv[1]);
        mark(i);
    }
    REQUIRE(write(1, "mine", 4) == 4);
}
