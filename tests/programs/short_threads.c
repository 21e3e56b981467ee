/* Starts 3000 threads that make one call each, 300 at a time. */
#include "setup.h"

enum { BATCH = 300 };
static pthread_barrier_t all_have_called;

static void *work(void *number) {
    mark((long)number);
    pthread_barrier_wait(&all_have_called);
    return NULL;
}

int main(void) {
    set_up(0);
    pthread_barrier_init(&all_have_called, NULL, BATCH);
    for (long first = 0; first < 3000; first += BATCH) {
        pthread_t threads[BATCH];
        for (long i = 0; i < BATCH; i++)
            REQUIRE(!pthread_create(&threads[i], NULL, work, (void *)(first + i)));
        for (long i = 0; i < BATCH; i++) pthread_join(threads[i], NULL);
    }
}
