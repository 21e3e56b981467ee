/* Builds the file that its first argument names, and makes the launches that comments in it describe:

       // launch KERNEL GLOBAL LOCAL ARGUMENT...

   A size is like 256 or 16x16, and LOCAL may be `auto`. An argument is one of

       floats:N      a buffer of N floats between 0 and 1
       ints:N:LIMIT  a buffer of N scattered integers below LIMIT
       ramp:N:LIMIT  a buffer of N integers that rise evenly from 0 to LIMIT
       local:BYTES   local memory
       image:WxH     an image of float4
       an integer

   With further arguments, only the kernels of those names are launched. */
#include "setup.h"

static cl_uint sizes(const char *text, size_t sides[3]) {
    int count = sscanf(text, "%zux%zux%zu", sides, sides + 1, sides + 2);
    return count > 0 ? (cl_uint)count : 0;
}

static cl_uint scattered(cl_uint x) {
    for (int round = 0; round < 2; round++) x = (x ^ x >> 16) * 0x45d9f3bu;
    return x ^ x >> 16;
}

/* Sets an argument. Returns its memory, if it has any. */
static cl_mem set(cl_uint index, const char *text) {
    size_t count = 0, limit = 1;
    char kind[8] = "";
    cl_mem memory;
    if (sscanf(text, "%7[a-z]:%zu%*[:x]%zu", kind, &count, &limit) < 2) {
        cl_int number = atoi(text);
        OK(clSetKernelArg(kernel, index, sizeof number, &number));
        return NULL;
    }
    if (!strcmp(kind, "local")) {
        OK(clSetKernelArg(kernel, index, count, NULL));
        return NULL;
    }
    if (!strcmp(kind, "image")) {
        cl_image_format format = {CL_RGBA, CL_FLOAT};
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, count, limit};
        REQUIRE(memory = clCreateImage(context, 0, &format, &shape, NULL, NULL));
    } else {
        union {
            cl_float real;
            cl_uint whole;
        } *values = malloc(count * sizeof *values);
        REQUIRE(values);
        for (size_t at = 0; at < count; at++) {
            /* These repeat after a piece of a capture, which keeps a trace of large buffers small. */
            if (kind[0] == 'f') values[at].real = (float)(at % 63) / 64;
            else if (kind[0] == 'i') values[at].whole = scattered((cl_uint)at) % limit;
            else values[at].whole = at * limit / count;
        }
        memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, NULL);
        REQUIRE(memory);
        free(values);
    }
    OK(clSetKernelArg(kernel, index, sizeof memory, &memory));
    return memory;
}

static void launch(const char *name) {
    size_t global[3], local[3];
    cl_mem memories[16];
    cl_uint count = 0, dimensions = sizes(strtok(NULL, " \r"), global);
    int has_local = sizes(strtok(NULL, " \r"), local) > 0;
    REQUIRE(kernel = clCreateKernel(program, name, NULL));
    for (char *word; count < 16 && (word = strtok(NULL, " \r")); count++)
        memories[count] = set(count, word);
    OK(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, has_local ? local : NULL, 0,
                              NULL, NULL));
    OK(clFinish(queue));
    while (count--)
        if (memories[count]) OK(clReleaseMemObject(memories[count]));
    OK(clReleaseKernel(kernel));
}

int main(int argc, char **argv) {
    static char text[1 << 20];
    const char *source = text;
    FILE *file = argc < 2 ? NULL : strcmp(argv[1], "-") ? fopen(argv[1], "r") : stdin;
    REQUIRE(file && fread(text, 1, sizeof text - 1, file));
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, getenv("BUILD_OPTIONS"), NULL, NULL));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, "// launch ", 10)) continue;
        const char *name = strtok(line + 10, " ");
        int is_wanted = argc == 2;
        for (int at = 2; at < argc; at++) is_wanted |= !strcmp(argv[at], name);
        if (is_wanted) launch(name);
    }
    puts("done");
}
