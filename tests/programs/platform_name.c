/* Prints the name of the first platform, with two calls. It is a program or a plugin, and with
 * -DEARLY its constructor does so as well. */
#include "setup.h"

void show(void) {
    char name[256];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    puts(name);
}

#ifdef EARLY
__attribute__((constructor)) static void on_load(void) {
    show();
}
#endif

int main(void) {
    show();
}
