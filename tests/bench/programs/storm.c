/* Times clSetKernelArg, the cheapest call there is. With "floor" it also reads the cycle counter
 * twice a call, as any tracer must.
 *
 *     storm CALLS THREADS [floor]
 */
#include "setup.h"

#include <pthread.h>

#ifdef __x86_64__
#include <x86intrin.h>
#define read_counter __rdtsc
#else
static inline unsigned long long read_counter(void) {
    unsigned long long count;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
    return count;
}
#endif

static int calls, with_floor;

static void *storm(void *kernel) {
    volatile unsigned long long stamp = 0;
    for (int i = 0; i < calls; i++) {
        if (with_floor) stamp = read_counter();
        OK(clSetKernelArg(kernel, 0, sizeof i, &i));
        if (with_floor) stamp = read_counter();
    }
    return (void *)stamp;
}

int main(int argc, char **argv) {
    int count = atoi(argv[2]);
    calls = atoi(argv[1]);
    with_floor = argc > 3;
    set_up();
    cl_kernel kernels[count];
    pthread_t threads[count];
    for (int i = 0; i < count; i++) kernels[i] = clCreateKernel(program, "k", NULL);

    double start = now();
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, storm, kernels[i]);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    report((now() - start) / calls);
}
