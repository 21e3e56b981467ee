/* Opens each plugin with the flags in its first argument, then calls them all, twice. */
#include "setup.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    void *plugins[argc];
    for (int i = 2; i < argc; i++) REQUIRE(plugins[i] = dlopen(argv[i], atoi(argv[1])));
    for (int round = 0; round < 2; round++)
        for (int i = 2; i < argc; i++) ((void (*)(void))dlsym(plugins[i], "show"))();
}
