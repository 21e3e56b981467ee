/* Launches kernels with different limits on an NVIDIA GPU, and prints the occupancy that CUDA works
 * out for the same code. docs/machine-code.md says how to compare cltrace's figures with these. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

static const char *source =
    "#define PLAIN(name) kernel void name(global float *o) { o[get_global_id(0)] += 1; }\n"
    "#define LOCAL(name, N) kernel void name(global float *o) { local float t[N];"
    "  int i = get_local_id(0); t[i] = o[i]; barrier(CLK_LOCAL_MEM_FENCE); o[i] = t[(int)o[0]]; }\n"
    "#define HEAVY(name, N) kernel void name(global float *o) { float r[N]; int g = get_global_id(0);"
    "  _Pragma(\"unroll\") for (int i = 0; i < N; i++) r[i] = o[g + i];"
    "  for (int n = 0; n < get_num_groups(0); n++) { _Pragma(\"unroll\")"
    "    for (int i = 0; i < N; i++) r[i] = r[i] * r[(i + 7) % N] + 1; }"
    "  _Pragma(\"unroll\") for (int i = 0; i < N; i++) o[g + i] = r[i]; }\n"
    "PLAIN(full) PLAIN(tiny_groups) PLAIN(odd_groups) LOCAL(some_local, 5000) LOCAL(much_local, 11000)\n"
    "HEAVY(some_registers, 40) HEAVY(many_registers, 120) HEAVY(spills, 300)\n";

static const struct {
    const char *name;
    size_t local;
} launches[] = {
    {"full", 256},       {"tiny_groups", 32},     {"odd_groups", 224},     {"some_local", 64},
    {"much_local", 128}, {"some_registers", 192}, {"many_registers", 128}, {"spills", 64},
};

int main(void) {
    cl_platform_id platforms[8];
    cl_device_id device = NULL;
    cl_uint count;
    static char name[256], code[1 << 22];
    OK(clGetPlatformIDs(8, platforms, &count));
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-w", NULL, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(char *), &(char *){code}, NULL));
    cl_mem buffer = clCreateBuffer(context, 0, 1 << 20, NULL, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, 1 << 20, 0, NULL, NULL));

    CUcontext primary;
    CUmodule module;
    int max_threads;
    OK(cuInit(0) || cuDevicePrimaryCtxRetain(&primary, 0) || cuCtxSetCurrent(primary));
    OK(cuModuleLoadData(&module, code));
    OK(cuDeviceGetAttribute(&max_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 0));
    puts(name);
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++) {
        size_t local = launches[i].local;
        cl_kernel kernel = clCreateKernel(program, launches[i].name, NULL);
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &local, &local, 0, NULL, NULL));
        CUfunction function;
        int groups, registers;
        OK(cuModuleGetFunction(&function, module, launches[i].name));
        OK(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
        OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&groups, function, local, 0));
        printf("%-16s %3d registers %5.1f%%\n", launches[i].name, registers,
               100.0 * groups * local / max_threads);
    }
    OK(clFinish(queue));
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof name, name, NULL));
    printf("the build options read as \"%s\"\n", name);
}
