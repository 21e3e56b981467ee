/* Times steps of the power iteration with CLBlast: x = A x / |A x|, with the norm read by the host.
 *
 *     clblast_solver STEPS
 */
#include "setup.h"

#include <clblast_c.h>

enum { SIDE = 512 };

static cl_mem ones(size_t count) {
    float *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = 1;
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, NULL);
}

static void step(cl_command_queue queue, cl_mem matrix, cl_mem x, cl_mem y, cl_mem norm) {
    float length;
    OK(CLBlastSgemv(CLBlastLayoutColMajor, CLBlastTransposeNo, SIDE, SIDE, 1, matrix, 0, SIDE, x, 0,
                    1, 0, y, 0, 1, &queue, NULL));
    OK(CLBlastSnrm2(SIDE, norm, 0, y, 0, 1, &queue, NULL));
    OK(clEnqueueReadBuffer(queue, norm, CL_TRUE, 0, sizeof length, &length, 0, NULL, NULL));
    OK(CLBlastSscal(SIDE, 1 / length, y, 0, 1, &queue, NULL));
    OK(CLBlastScopy(SIDE, y, 0, 1, x, 0, 1, &queue, NULL));
}

int main(int argc, char **argv) {
    int steps = atoi(argv[1]);
    set_up();
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem matrix = ones(SIDE * SIDE), x = ones(SIDE), y = ones(SIDE), norm = ones(1);
    /* CLBlast builds its kernels when they are first used. */
    step(queue, matrix, x, y, norm);

    double start = now();
    for (int i = 0; i < steps; i++) step(queue, matrix, x, y, norm);
    OK(clFinish(queue));
    report((now() - start) / steps);
}
