/* Releases everything while a command is unfinished, and waits for the context's destructor. */
#include "setup.h"

#include <semaphore.h>

static sem_t destroyed, may_end;

static void on_destroyed(cl_context gone, void *unused) {
    sem_post(&destroyed);
}

static void linger(void *unused) {
    sem_wait(&may_end);
}

int main(void) {
    set_up(0);
    sem_init(&destroyed, 0, 0);
    sem_init(&may_end, 0, 0);
    OK(clSetContextDestructorCallback(context, on_destroyed, NULL));
    OK(clEnqueueNativeKernel(queue, linger, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    sem_post(&may_end);
    alarm(20);
    sem_wait(&destroyed);
    _exit(0);
}
