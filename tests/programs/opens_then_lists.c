/* Opens the libraries that its arguments name, and then prints the number of platforms. */
#include "setup.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    cl_uint count = 0;
    for (int i = 1; i < argc; i++) REQUIRE(dlopen(argv[i], RTLD_LAZY));
    clGetPlatformIDs(0, NULL, &count); /* lists */
    printf("%u\n", count);
}
