/* Holds the lock that its callbacks take around calls that run no callback untraced.
 *
 *     locks_around_calls events|destructors COUNT
 */
#include "setup.h"

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic int called;

static void count(void) {
    REQUIRE(pthread_mutex_lock(&lock) == 0);
    called++;
    pthread_mutex_unlock(&lock);
}

static void on_event(cl_event event, cl_int status, void *data) {
    cl_command_queue its;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof its, &its, NULL));
    REQUIRE(status == CL_COMPLETE && data == &lock && its == queue);
    count();
}

static void on_destruction(cl_mem buffer, void *data) {
    REQUIRE(data == &lock);
    count();
}

int main(int argc, char **argv) {
    int total = atoi(argv[2]), sets_event_callbacks = !strcmp(argv[1], "events");
    size_t global = 100;
    set_up(0);
    cl_command_queue idle = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    for (int i = 0; i < total; i++) {
        cl_event event;
        pthread_mutex_lock(&lock);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event));
        OK(clReleaseCommandQueue(idle));
        pthread_mutex_unlock(&lock);
        if (sets_event_callbacks) {
            REQUIRE(clSetEventCallback(event, 77, on_event, &lock) == CL_INVALID_VALUE);
            OK(clSetEventCallback(event, CL_COMPLETE, on_event, &lock));
        }
        OK(clReleaseEvent(event));
        if (!sets_event_callbacks) {
            OK(clSetMemObjectDestructorCallback(buffer, on_destruction, &lock));
            OK(clReleaseMemObject(buffer));
        }
    }
    OK(clFinish(queue));
    while (called < total) usleep(1000);
    printf("%d\n", called);
}
