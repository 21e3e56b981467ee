/* Passes pointers into a page that calls have used, once it is unmapped or unreadable. */
#include "setup.h"

#include <sys/mman.h>

int main(void) {
    set_up(0);
    for (int round = 0; round < 2; round++) {
        size_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        for (int i = 0; i < 3; i++) OK(clSetKernelArg(kernel, 0, 4, page));
        REQUIRE((round ? mprotect(page, 4096, PROT_NONE) : munmap(page, 4096)) == 0);
        printf("%d", clSetKernelArg(kernel, 9, 4, page));
        printf(" %d", clSetKernelArg(kernel, 1, 3, page));
        printf(" %d", clSetKernelArg(NULL, 0, 4, page));
        printf(" %d", clEnqueueNDRangeKernel(queue, kernel, 9, NULL, page, NULL, 0, NULL, NULL));
        printf(" %d\n", clEnqueueNDRangeKernel(NULL, kernel, 1, NULL, page, NULL, 0, NULL, NULL));
    }
}
