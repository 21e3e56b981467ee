#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    CASE("again") REPEAT(3) {
        char options[32];
        sprintf(options, "-DVARIANT=%d", fixed ? i : 0);
        cl_program again = clCreateProgramWithSource(context, 1, &kernels, NULL, NULL);
        clBuildProgram(again, 0, NULL, options, NULL, NULL); /* fault: again */
        clReleaseProgram(again);
    }
}
