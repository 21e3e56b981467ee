/* Lets go of programs in the callbacks of a build and of a link. */
#include "setup.h"

static void release(cl_program built, void *data) {
    OK(clReleaseProgram(built));
}

int main(void) {
    const char *source = "kernel void unwanted() {}";
    set_up(0);
    OK(clBuildProgram(clCreateProgramWithSource(context, 1, &source, NULL, NULL), 0, NULL, NULL, release, NULL));
    puts("built");
    REQUIRE(clLinkProgram(context, 0, NULL, NULL, 1, &program, release, NULL, NULL));
    puts("linked");
}
