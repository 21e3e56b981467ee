/* Forks 40 children that make 100 calls each, while threads come, record and go. */
#include "setup.h"

#include <stdatomic.h>
#include <sys/wait.h>

static atomic_int stop, batches;

static void *record(void *unused) {
    mark_many(100);
    batches++;
    return NULL;
}

static void *keep_recording(void *unused) {
    while (!stop) {
        pthread_t thread;
        pthread_create(&thread, NULL, record, NULL);
        pthread_join(thread, NULL);
    }
    return NULL;
}

int main(void) {
    set_up(0);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, keep_recording, NULL);
    for (int i = 0; i < 40; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            mark_many(100);
            i % 2 ? exit(0) : _exit(0);
        }
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    stop = 1;
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    /* This fork runs no handlers. */
    pid_t child = _Fork();
    if (child == 0) {
        mark_many(100);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    printf("%d\n", batches + 41);
}
