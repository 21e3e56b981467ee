/* caches_binary FILE FACTOR: launches a program that it makes from the binary in FILE. If there is no such
 * file, it first builds that binary from a source with a header and an option. */
#include "setup.h"

static void fill_cache(const char *path, const char *factor) {
    const char *source = "#include \"number.h\"\n"
                         "kernel void scale(global number *values) { values[get_global_id(0)] *= FACTOR; }";
    char options[64];
    snprintf(options, sizeof options, "-I . -DFACTOR=%s", factor);
    cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(built, 0, NULL, options, NULL, NULL));
    size_t size;
    OK(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    OK(clReleaseProgram(built));
    FILE *file = fopen(path, "wb");
    REQUIRE(fwrite(binary, size, 1, file) == 1 && !fclose(file));
}

int main(int argc, char **argv) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    if (access(argv[1], R_OK)) fill_cache(argv[1], argv[2]);

    unsigned char *binary = malloc(1 << 24);
    size_t size = fread(binary, 1, 1 << 24, fopen(argv[1], "rb"));
    program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-w", NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "scale", NULL));
    float values[4] = {1, 2, 3, 4};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){4}, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    printf("%g\n", values[3]);
}
