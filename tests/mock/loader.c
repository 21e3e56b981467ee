/* A loader of two functions, whose platform is called NAME. It shows which loader a call reached. */
#include <stddef.h>
#include <stdio.h>

int clGetPlatformIDs(unsigned room, void **platforms, unsigned *count) {
    static int platform;
    *platforms = &platform;
    return 0;
}

int clGetPlatformInfo(void *platform, unsigned name, size_t room, char *out, size_t *length) {
    size_t written = snprintf(out, room, "%s", NAME) + 1;
    if (length) *length = written;
    return 0;
}
