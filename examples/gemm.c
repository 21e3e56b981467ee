/* A matrix product whose tiles were chosen without measuring. docs/tune.md tunes it.
 *
 *   cc -O2 gemm.c -o gemm -lOpenCL && ./gemm [SIDE [ROUNDS]]      SIDE is a multiple of 16
 */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A work-group computes TM rows and TN columns of c, and each of its work-items WM by WN of those. */
static const char *source =
    "#define LX (TN / WN)\n"
    "#define LY (TM / WM)\n"
    "kernel void gemm(int n, global const float *a, global const float *b, global float *c) {\n"
    "    local float a_tile[TK][TM + PAD], b_tile[TK][TN];\n"
    "    int x = get_local_id(0), y = get_local_id(1);\n"
    "    int column = get_group_id(0) * TN, row = get_group_id(1) * TM;\n"
    "    float sum[WM][WN] = {{0}};\n"
    "    for (int t = 0; t < n; t += TK) {\n"
    "        for (int i = y * LX + x; i < TM * TK; i += LX * LY)\n"
    "            a_tile[i % TK][i / TK] = a[(row + i / TK) * n + t + i % TK];\n"
    "        for (int i = y * LX + x; i < TK * TN; i += LX * LY)\n"
    "            b_tile[i / TN][i % TN] = b[(t + i / TN) * n + column + i % TN];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        for (int k = 0; k < TK; k++)\n"
    "            for (int i = 0; i < WM; i++)\n"
    "                for (int j = 0; j < WN; j++)\n"
    "                    sum[i][j] += a_tile[k][y + i * LY] * b_tile[k][x + j * LX];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    for (int i = 0; i < WM; i++)\n"
    "        for (int j = 0; j < WN; j++) c[(row + y + i * LY) * n + column + x + j * LX] = sum[i][j];\n"
    "}\n";

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cl_int status = call;                                                                      \
        if (status != CL_SUCCESS) {                                                                \
            fprintf(stderr, "%s:%d: OpenCL error %d\n", __FILE__, __LINE__, status);               \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 1024, rounds = argc > 2 ? atoi(argv[2]) : 20;
    if (n <= 0 || n % 16 || rounds <= 0) return fputs("usage: gemm [SIDE [ROUNDS]]\n", stderr), 2;
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, "-DTM=16 -DTN=16 -DTK=16 -DWM=1 -DWN=1 -DPAD=0", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "gemm", NULL);

    size_t count = (size_t)n * n, global[] = {n, n}, local[] = {16, 16};
    float *numbers = malloc(count * sizeof *numbers);
    unsigned seed = 1;
    cl_mem matrices[3];
    CHECK(clSetKernelArg(kernel, 0, sizeof n, &n));
    for (int i = 0; i < 3; i++) {
        for (size_t j = 0; j < count; j++) numbers[j] = (seed = seed * 1103515245 + 12345) / 4294967296.0f;
        matrices[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *numbers, numbers, NULL);
        CHECK(clSetKernelArg(kernel, i + 1, sizeof matrices[i], &matrices[i]));
    }

    /* The first launch is not timed, because some drivers compile for it. */
    double began = 0;
    for (int round = 0; round <= rounds; round++) {
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL));
        if (round == 0 || round == rounds) CHECK(clFinish(queue));
        if (round == 0) began = now();
    }
    double each = (now() - began) / rounds, sum = 0;
    CHECK(clEnqueueReadBuffer(queue, matrices[2], CL_TRUE, 0, count * sizeof *numbers, numbers, 0, NULL, NULL));
    for (size_t j = 0; j < count; j++) sum += numbers[j];
    printf("sum %.9g, %.4f ms for each product\n", sum, each * 1e3);

    for (int i = 0; i < 3; i++) clReleaseMemObject(matrices[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    free(numbers);
    return 0;
}
