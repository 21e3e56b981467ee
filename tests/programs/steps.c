/* A simulation without a fault, as long as it is told to be. It takes COUNT steps, each a marked range,
 * and then as many as each line of its input says. After each batch it prints how many it has taken.
 * Rank 2 of an MPI job has far more work.
 *
 *     steps COUNT [abort]
 */
#include "../../include/cltrace.h"
#include "setup.h"

static cl_mem field;
static long taken;

static void step(size_t items) {
    int number = taken++, first;
    cl_event done;
    cltrace_range_begin("step");
    cl_mem scratch = clCreateBuffer(context, 0, 64, NULL, NULL);
    mark(number);
    cltrace_range_begin("solve \033[2J");
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &done)); /* launch */
    cltrace_range_end();
    OK(clEnqueueReadBuffer(queue, field, CL_TRUE, 0, sizeof first, &first, 1, &done, NULL));
    OK(clReleaseEvent(done));
    OK(clReleaseMemObject(scratch));
    cltrace_range_end();
}

int main(int argc, char **argv) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    int is_slow = rank && !strcmp(rank, "2");
    set_up(0);
    REQUIRE(field = clCreateBuffer(context, 0, 4096, NULL, NULL));
    OK(clSetKernelArg(kernel, 1, sizeof field, &field));
    long count = atol(argv[1]) * (is_slow ? 10 : 1);
    do {
        while (count--) {
            step(1024);
            if (is_slow) usleep(20000);
        }
        printf("%ld\n", taken);
        fflush(stdout);
    } while (scanf("%ld", &count) == 1);
    if (argc > 2) abort();
    OK(clReleaseMemObject(field));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}
