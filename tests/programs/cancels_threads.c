/* Cancels threads asynchronously while they make calls, and then makes some itself. */
#include "setup.h"

static _Atomic int has_begun, cleaned_up;

static void clean_up(void *unused) {
    cleaned_up++;
}

/* With -fexceptions, a frame's cleanup runs only if that frame is at a call. So the loop, which can be
   cancelled at any instruction, has a frame of its own. */
__attribute__((noinline)) static void make_calls(void) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (has_begun = 1;;) clFlush(queue), clFinish(queue);
}

static void *spin(void *unused) {
    pthread_cleanup_push(clean_up, NULL);
    make_calls();
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    set_up(0);
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        has_begun = 0;
        REQUIRE(pthread_create(&thread, NULL, spin, NULL) == 0);
        do usleep(i);
        while (!has_begun);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    mark_many(10);
    printf("%d\n", cleaned_up);
}
