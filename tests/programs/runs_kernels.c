/* runs_kernels FILE OPTIONS KERNEL...: launches each kernel on 64 work-items in groups of 16, with the arguments
   that tests/kernels/parameters.h describes, and prints what it leaves. */
#include "setup.h"

static cl_mem buffer(cl_mem_flags flags, size_t size, void *contents) {
    cl_mem made = clCreateBuffer(context, flags | (contents ? CL_MEM_COPY_HOST_PTR : 0), size, contents, NULL);
    REQUIRE(made);
    return made;
}

static void run(const char *name) {
    int whole[64], count = 64;
    float reals[8 * 4 * 4];
    for (int i = 0; i < 64; i++) whole[i] = i;
    for (int i = 0; i < 128; i++) reals[i] = i * 1.1f;
    cl_mem memory[] = {buffer(0, sizeof whole, whole), buffer(0, 64 * sizeof(float), reals),
                       buffer(CL_MEM_READ_ONLY, sizeof whole, whole), buffer(0, sizeof whole, NULL),
                       buffer(0, 8 * sizeof(int), whole)};
    cl_uint parameters;
    REQUIRE(kernel = clCreateKernel(program, name, NULL));
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, NULL));
    for (int i = 0; i < 5; i++) OK(clSetKernelArg(kernel, i, sizeof(cl_mem), &memory[i]));
    OK(clSetKernelArg(kernel, 5, 16 * sizeof(int), NULL));
    OK(clSetKernelArg(kernel, 6, sizeof count, &count));
    for (cl_uint i = 7; i < parameters; i++) {
        cl_image_format format = {CL_RGBA, CL_FLOAT};
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
        cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, reals, NULL);
        OK(clSetKernelArg(kernel, i, sizeof image, &image));
    }
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, &(size_t){16}, 0, NULL, NULL));
    printf("%s:", name);
    for (int i = 0; i < 2; i++) {
        OK(clEnqueueReadBuffer(queue, memory[i], CL_TRUE, 0, sizeof whole, whole, 0, NULL, NULL));
        for (int at = 0; at < 64; at++) printf(" %x", whole[at]);
    }
    puts("");
}

int main(int argc, char **argv) {
    static char text[1 << 20];
    const char *source = text;
    char log[8192] = "";
    FILE *file = fopen(argv[1], "r");
    REQUIRE(file && fread(text, 1, sizeof text - 1, file));
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    cl_int status = clBuildProgram(program, 0, NULL, argv[2], NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    if (status) fputs(log, stderr);
    OK(status);
    for (int i = 3; i < argc; i++) run(argv[i]);
    return 0;
}
