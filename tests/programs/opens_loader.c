/* For each argument: opens that loader, prints its platform's name with two calls, and closes it. */
#include "setup.h"

#include <dlfcn.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char name[256];
        void *loader = dlopen(argv[i], RTLD_LAZY);
        REQUIRE(loader);
        __typeof__(clGetPlatformIDs) *list = dlsym(loader, "clGetPlatformIDs");
        __typeof__(clGetPlatformInfo) *ask = dlsym(loader, "clGetPlatformInfo");
        OK(list(1, &platform, NULL));
        OK(ask(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
        puts(name);
        dlclose(loader);
        /* The next loader must land somewhere else. */
        mmap(NULL, 5 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
}
