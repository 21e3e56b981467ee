/* Three threads that each work for a minute and then launch a kernel of a second, five times over, on one
 * queue. Prints the nanoseconds that this took. */
#include "setup.h"

#include <time.h>

static void *work(void *unused) {
    for (int i = 0; i < 5; i++) {
        cl_event done;
        sleep(60);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1000000000}, NULL, 0, NULL, &done));
        OK(clWaitForEvents(1, &done));
        OK(clReleaseEvent(done));
    }
    return NULL;
}

int main(void) {
    struct timespec began, ended;
    pthread_t threads[3];
    set_up(0);
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int i = 0; i < 3; i++) REQUIRE(!pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < 3; i++) REQUIRE(!pthread_join(threads[i], NULL));
    clock_gettime(CLOCK_MONOTONIC, &ended);
    OK(clFinish(queue));
    printf("%ld\n", (ended.tv_sec - began.tv_sec) * 1000000000 + ended.tv_nsec - began.tv_nsec);
}
