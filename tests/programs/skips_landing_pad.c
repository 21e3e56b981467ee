/* Calls a function of the loader, and then jumps into the middle of another, which a processor with
 * branch target identification forbids. With -DLOADER it is that loader, in a single page. */
#ifdef LOADER
int clGetPlatformIDs(unsigned room, void **platforms, unsigned *count) {
    return 0;
}

void guarded(void) {}
#else
#include "setup.h"

#include <dlfcn.h>

int main(void) {
    OK(clGetPlatformIDs(0, NULL, NULL));
    ((void (*)(void))((char *)dlsym(RTLD_DEFAULT, "guarded") + 4))();
    return 0;
}
#endif
