/* Threads ask for the reference counts of their own events, in one queue that all of them poll. */
#include "setup.h"

static pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int wrong;

static void *ask(void *unused) {
    size_t global = 3000;
    for (int i = 0; i < 5000; i++) {
        cl_event event;
        pthread_mutex_lock(&driver_lock);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event));
        pthread_mutex_unlock(&driver_lock);
        OK(clRetainEvent(event));
        for (int question = 0; question < 10; question++) {
            cl_uint count;
            OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
            wrong += count != 2;
        }
        OK(clFinish(queue));
        OK(clReleaseEvent(event));
        OK(clReleaseEvent(event));
    }
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    set_up(0);
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, ask, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    printf("%d wrong\n", wrong);
}
