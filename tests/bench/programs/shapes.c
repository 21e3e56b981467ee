/* Loads that have very many of one thing, for the mock driver.
 *
 *     shapes SHAPE COUNT
 */
#include "../../programs/setup.h"

#include "../../../include/cltrace.h"
#include <sys/wait.h>

#define SHAPE(name) if (!strcmp(argv[1], name))
#define REPEAT(times) for (int i = 0; i < (times); i++)

static pthread_barrier_t all_have_begun;

static void *call_often(void *unused) {
    mark(0);
    pthread_barrier_wait(&all_have_begun);
    mark_many(20000);
    return unused;
}

static void launch(cl_command_queue on, cl_kernel what, cl_event *event) {
    OK(clEnqueueNDRangeKernel(on, what, 1, NULL, &(size_t){1}, NULL, 0, NULL, event));
}

static void launch_and_wait(cl_command_queue on, cl_kernel what) {
    launch(on, what, NULL);
    OK(clFinish(on));
}

static cl_command_queue new_queue(cl_command_queue_properties properties) {
    return clCreateCommandQueue(context, device, properties, NULL);
}

int main(int argc, char **argv) {
    int count = atoi(argv[2]);
    SHAPE("ranks") REPEAT(count - 1) {
        if (!fork()) break;
        wait(NULL);
    }
    set_up(0);
    SHAPE("threads") {
        pthread_t *threads = calloc(count, sizeof *threads);
        pthread_barrier_init(&all_have_begun, NULL, count);
        REPEAT(count) OK(pthread_create(&threads[i], NULL, call_often, NULL));
        REPEAT(count) pthread_join(threads[i], NULL);
    }
    SHAPE("queues") REPEAT(count) launch_and_wait(new_queue(0), kernel);
    SHAPE("kernels") REPEAT(count) launch_and_wait(queue, clCreateKernel(program, "k", NULL));
    SHAPE("names") REPEAT(count) {
        char name[16];
        sprintf(name, "k%d", i);
        launch_and_wait(queue, clCreateKernel(program, name, NULL));
    }
    /* Under MOCK_FAULTS=lazy, the commands of a queue that nobody waits for stay pending. */
    SHAPE("pending-queues") {
        REPEAT(count) launch(new_queue(0), kernel, NULL);
        REPEAT(100 * count) launch_and_wait(queue, kernel);
    }
    SHAPE("pending-commands") {
        cl_command_queue other = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        REPEAT(count) launch(other, kernel, NULL);
        REPEAT(100 * count) launch_and_wait(queue, kernel);
    }
    SHAPE("open-ranges") REPEAT(count) {
        cltrace_range_begin("never ended");
        launch(queue, kernel, NULL);
    }
    SHAPE("leaked-events") REPEAT(count) {
        launch(queue, kernel, &(cl_event){0});
        if (i % 1000 == 0) OK(clFinish(queue));
    }
    SHAPE("unawaited-events") REPEAT(count) launch(queue, kernel, &(cl_event){0});
    launch_and_wait(queue, kernel);
}
