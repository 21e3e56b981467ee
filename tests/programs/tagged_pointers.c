/* Passes pointers with a tag in the top byte, as allocators on aarch64 give them: first to a number,
 * then to a page that has gone. */
#include "setup.h"

#include <stdint.h>
#include <sys/mman.h>

int main(void) {
    size_t size = getpagesize();
    int *page = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *tagged = (char *)((uintptr_t)page | (uintptr_t)0xb4 << 56);
    set_up(0);
    *page = 7;
    OK(clSetKernelArg(kernel, 0, sizeof *page, tagged));
    REQUIRE(mprotect((char *)page + size, size, PROT_NONE) == 0);
    printf("%d\n", clSetKernelArg(NULL, 0, sizeof *page, tagged + size));
    return 0;
}
