/* Passes pointers into the main heap, and prints how many system calls the tracer makes to check them
   once it has seen each. It counts those by standing in for madvise. */
#include "setup.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static char *early;
static int probes;

int madvise(void *address, size_t length, int advice) {
    probes += advice == MADV_POPULATE_READ;
    return syscall(SYS_madvise, address, length, advice);
}

/* This runs before every constructor, the tracer's too. */
static void allocate_early(void) { early = malloc(64); }
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = allocate_early;

static void launch_with(char *size, int count) {
    memcpy(size, &(size_t){1}, sizeof(size_t));
    for (int i = 0; i < count; i++) {
        OK(clSetKernelArg(kernel, 0, sizeof(int), size + 2));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t *)size, NULL, 0, NULL, NULL));
    }
}

int main(void) {
    set_up(0);
    cl_mem out = clCreateBuffer(context, 0, 64, NULL, NULL);
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    char *page_end = (char *)(((uintptr_t)malloc(2 * 4096 + 16) + 8) | 4095) + 1;
    char *places[] = {early, malloc(64), page_end - 4};
    for (int i = 0; i < 3; i++) launch_with(places[i], 1);
    REQUIRE(probes > 0);
    for (int i = 0; i < 3; i++) {
        probes = 0;
        launch_with(places[i], 100);
        printf("%d\n", probes);
    }
    OK(clFinish(queue));
}
