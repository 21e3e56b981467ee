/* Ends its main thread first, so that the process must end with the other one. */
#include "setup.h"

static void *work(void *unused) {
    usleep(20000);
    mark(1);
    printf("still buffered");
    return NULL;
}

static void last(void) {
    mark(2);
}

int main(void) {
    atexit(last);
    set_up(0);
    mark(0);
    pthread_create(&(pthread_t){0}, NULL, work, NULL);
    pthread_exit(NULL);
}
