/* One thread makes buffers and others release them. Then a kernel's argument is set by the main
 * thread, and long before the launch set anew by another. */
#include "setup.h"

static void on_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, work, argument) && !pthread_join(thread, NULL));
}

static void chatter(int calls) {
    while (calls--) OK(clFlush(queue));
}

static void *release(void *buffer) {
    OK(clReleaseMemObject(buffer));
    return NULL;
}

static void *produce(void *unused) {
    for (int i = 0; i < 50; i++) {
        on_thread(release, clCreateBuffer(context, 0, 1 << 20, NULL, NULL));
        /* So that the driver does not reuse the handle. */
        REQUIRE(*(void *volatile *)&unused = malloc(16));
        chatter(3000);
    }
    return NULL;
}

static void *launch(void *unused) {
    mark(222);
    chatter(300000);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    return NULL;
}

int main(void) {
    set_up(0);
    mark(111);
    on_thread(produce, NULL);
    on_thread(launch, NULL);
}
