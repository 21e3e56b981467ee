/* Runs launches.c as a plugin that never waits, and closes it, which would unload its loader. */
#include "setup.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    void *plugin = dlopen(argv[1], RTLD_NOW);
    REQUIRE(plugin);
    int (*launch)(int, char **) = dlsym(plugin, "launch");
    launch(4, (char *[]){"", "2", "0", "0"});
    dlclose(plugin);
}
