/* Launches the named kernels of kernels.cl. Usage: main DIRECTORY KERNEL... */
#include "../setup.h"

enum { COUNT = 4096 };

static void set(cl_uint index, size_t size, const void *value) {
    OK(clSetKernelArg(kernel, index, size, value));
}

int main(int argc, char **argv) {
    static char source[1 << 14], options[4096];
    static float numbers[8 * COUNT];
    snprintf(options, sizeof options, "%s/kernels.cl", argv[1]);
    FILE *file = fopen(options, "r");
    REQUIRE(file && fread(source, 1, sizeof source - 1, file) && !chdir(argv[1]));
    for (int at = 0; at < 8 * COUNT; at++) numbers[at] = at % 100;

    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, (const char *[]){source}, NULL, NULL);
    snprintf(options, sizeof options, "-I . %s", getenv("OPTIONS") ? getenv("OPTIONS") : "");
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, COUNT * sizeof(float), numbers, NULL);

    for (char **name = argv + 2; *name; name++) {
        kernel = clCreateKernel(program, *name, NULL);
        if (!strcmp(*name, "tiles")) {
            struct { cl_char tag; cl_float scale; cl_long bias; } settings = {1, 2, 3};
            cl_mem weights = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 32, numbers, NULL);
            set(0, sizeof out, &out);
            set(1, 516, NULL);
            set(2, sizeof weights, &weights);
            set(3, sizeof settings, &settings);
            set(4, 20 << 10, NULL);
            set(5, sizeof(cl_mem), NULL);
            size_t offset[] = {0, 2}, global[] = {128, 30}, local[] = {64, 1};
            OK(clEnqueueNDRangeKernel(queue, kernel, 2, offset, global, local, 0, NULL, NULL));
        } else {
            int is_image = !strcmp(*name, "pixels");
            cl_image_format format = {CL_RGBA, CL_FLOAT};
            cl_mem first = in;
            if (is_image) first = clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &format, 4, 4, 0, numbers, NULL);
            set(0, sizeof first, &first);
            set(1, sizeof out, &out);
            if (!is_image) set(2, sizeof(int), &(int){8});
            size_t global = COUNT, *local = strcmp(*name, "settles") ? &(size_t){64} : NULL;
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local, 0, NULL, NULL));
        }
        OK(clFinish(queue));
    }
    return 0;
}
