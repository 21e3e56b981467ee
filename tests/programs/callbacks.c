/* Makes calls from callbacks: within a call, in a chain, and on the driver's own thread. */
#include "setup.h"

#include <semaphore.h>

static sem_t done;

static void release_next(cl_mem gone, void *next) {
    /* A tail call: its return address lies in the driver. */
    clReleaseMemObject(next);
}

static void on_complete(cl_event event, cl_int status, void *unused) {
    mark(0);
    sem_post(&done);
}

int main(void) {
    set_up(0);
    cl_mem chain = clCreateBuffer(context, 0, 4, NULL, NULL);
    for (int i = 1; i < 20; i++) {
        cl_mem link = clCreateBuffer(context, 0, 4, NULL, NULL);
        OK(clSetMemObjectDestructorCallback(link, release_next, chain));
        chain = link;
    }
    OK(clReleaseMemObject(chain));

    cl_event gate = clCreateUserEvent(context, NULL), filled;
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    sem_init(&done, 0, 0);
    OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 4, 1, &gate, &filled));
    OK(clSetEventCallback(filled, CL_COMPLETE, on_complete, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFlush(queue));
    sem_wait(&done);
}
