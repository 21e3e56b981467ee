/* Launches, three times, a kernel with atomics, printf, local memory, a structure, and headers that
 * exist only while it is built. */
#include "setup.h"

#include <sys/stat.h>

static const char *source =
    "/* Made just now: */ #include \"bins.h\"\n"
    "#include MORE\n"
    "kernel void tally(global const int *values, global int *bins, local int *tile, Rule rule) {\n"
    "    int id = get_global_id(0);\n"
    "    tile[get_local_id(0)] = values[id];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    int bin = bin_of(tile[get_local_id(0)] + rule.shift);\n"
    "    atomic_add(&bins[bin], WEIGHT);\n"
    "    if (id == 5) printf(\"item 5 is in bin %d\\n\", bin);\n"
    "}\n";

static void put(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && !fclose(file));
}

int main(void) {
    char text[4200], here[4096];
    set_up(0);
    REQUIRE(getcwd(here, sizeof here) && !mkdir("made", 0700) && !mkdir("made/deep", 0700));
    put("made/deep/bins.h", "#include \"../rule.h\"\nint bin_of(int value) {\n    int bin = value % 4;\n    return bin;\n}\n");
    put("made/rule.h", "typedef struct { char pad; int shift; } Rule;\n");
    put("made/weight.h", "#define WEIGHT 10\n");
    sprintf(text, "#include \"%s/made/weight.h\"\n", here);
    put("made/deep/more.h", text);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-I made/deep -DMORE=<more.h>", NULL, NULL));
    REQUIRE(!system("rm -r made"));
    kernel = clCreateKernel(program, "tally", NULL);

    int values[16], bins[4] = {0};
    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof values, NULL, NULL); /* the values */
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof bins, bins, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof in, &in));
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clSetKernelArg(kernel, 2, 4 * sizeof(int), NULL));
    for (int round = 1; round <= 3; round++) {
        struct { char pad; int shift; } rule = {0, round};
        for (int i = 0; i < 16; i++) values[i] = 100 * round + i / 3;
        OK(clEnqueueWriteBuffer(queue, in, CL_FALSE, 0, sizeof values, values, 0, NULL, NULL));
        OK(clSetKernelArg(kernel, 3, sizeof rule, &rule));
        size_t global = 16, local = 4;
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL)); /* the launch */
        OK(clFinish(queue));
    }
    clEnqueueReadBuffer(queue, out, CL_TRUE, 4, sizeof bins, bins, 0, NULL, NULL); /* the error */
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof bins, bins, 0, NULL, NULL));
    printf("bins: %d %d %d %d\n", bins[0], bins[1], bins[2], bins[3]);
}
