/* Makes calls only on two short threads, and renames a file between them. */
#include "setup.h"

static void *work(void *number) {
    if (!number) set_up(0);
    mark((long)number);
    return NULL;
}

int main(int argc, char **argv) {
    for (long number = 0; number < 2; number++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, (void *)number);
        pthread_join(thread, NULL);
        if (!number) REQUIRE(rename(argv[1], argv[2]) == 0);
    }
}
