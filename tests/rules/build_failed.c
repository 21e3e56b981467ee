#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    const char *source = "kernel void k(global int *p) {\n    p[0] = WIDTH; // \033[2J\n}";
    cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CASE("source") clBuildProgram(built, 0, NULL, fixed ? "-DWIDTH=1" : "-DHEIGHT=1", NULL, NULL); /* fault: source */
    CASE("options") clBuildProgram(built, 0, NULL, fixed ? "-DWIDTH" : "-nonsense", NULL, NULL); /* fault: options */
}
