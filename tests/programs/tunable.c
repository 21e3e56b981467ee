/* Builds kernel.cl, and makes the launches on its command line:
 *
 *     tunable OPTIONS KERNEL,N,GLOBAL,LOCAL...
 *
 * A kernel takes (global const float *in, global float *out, int n), and may also take a local float for each
 * work-item of its group. Both buffers have 1024 numbers, and keep them from launch to launch. After each launch it
 * prints the first number of `out`, and a checksum. With ZEROS the input is zero. With CACHE it keeps the
 * program's binary in that file, and with LINK it compiles and links. With AWAIT_CONTEXT it says whether its
 * context is destroyed at the end. */
#include "setup.h"
#include <semaphore.h>
#include <time.h>

enum { COUNT = 1024 };

static unsigned char bytes[1 << 22];

static size_t load(const char *path) {
    FILE *file = path ? fopen(path, "rb") : NULL;
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    if (file) fclose(file);
    return size;
}

static void build(const char *options) {
    const unsigned char *code = bytes;
    size_t size = load(getenv("CACHE"));
    if (size) {
        REQUIRE(program = clCreateProgramWithBinary(context, 1, &device, &size, &code, NULL, NULL));
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        return;
    }
    REQUIRE(size = load("kernel.cl"));
    REQUIRE(program = clCreateProgramWithSource(context, 1, (const char **)&code, &size, NULL));
    if (getenv("LINK")) {
        cl_program part = program;
        OK(clCompileProgram(part, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
        REQUIRE(program = clLinkProgram(context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL));
        OK(clReleaseProgram(part));
    } else {
        OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    }
}

static void save(void) {
    unsigned char *code = bytes;
    size_t size;
    FILE *file = getenv("CACHE") ? fopen(getenv("CACHE"), "wbx") : NULL;
    if (!file) return;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    REQUIRE(size <= sizeof bytes);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof code, &code, NULL));
    REQUIRE(fwrite(bytes, 1, size, file) == size && !fclose(file));
}

static sem_t destroyed;

static void CL_CALLBACK on_destroyed(cl_context context, void *unused) { sem_post(&destroyed); }

/* A count of references would not do: PoCL's worker holds one for a while after the last command. */
static void await_context(void) {
    sem_init(&destroyed, 0, 0);
    OK(clSetContextDestructorCallback(context, on_destroyed, NULL));
    OK(clReleaseContext(context));
    puts(sem_timedwait(&destroyed, &(struct timespec){time(NULL) + 20, 0}) ? "held" : "destroyed");
}

int main(int argc, char **argv) {
    static float numbers[COUNT];
    cl_mem in, out;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    REQUIRE(out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL));
    for (int i = 0; i < COUNT && !getenv("ZEROS"); i++) numbers[i] = 1 + i % 7;
    REQUIRE(in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL));
    build(argv[1]);
    for (int i = 2; i < argc; i++) {
        char name[64];
        int n;
        size_t global, local;
        cl_uint count;
        REQUIRE(sscanf(argv[i], "%63[^,],%d,%zu,%zu", name, &n, &global, &local) == 4);
        REQUIRE(kernel = clCreateKernel(program, name, NULL));
        OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
        OK(clSetKernelArg(kernel, 0, sizeof in, &in));
        OK(clSetKernelArg(kernel, 1, sizeof out, &out));
        OK(clSetKernelArg(kernel, 2, sizeof n, &n));
        if (count > 3) OK(clSetKernelArg(kernel, 3, local * sizeof(float), NULL));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL, NULL));
        OK(clReleaseKernel(kernel));
        OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
        double sum = 0;
        for (int j = 0; j < COUNT; j++) sum += (j + 1) * (double)numbers[j];
        printf("%g %.0f\n", numbers[0], sum);
    }
    save();
    OK(clReleaseProgram(program));
    OK(clReleaseMemObject(in));
    OK(clReleaseMemObject(out));
    OK(clReleaseCommandQueue(queue));
    if (getenv("AWAIT_CONTEXT")) await_context();
    else OK(clReleaseContext(context));
}
