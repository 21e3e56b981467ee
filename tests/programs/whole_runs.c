/* Runs that are hard to capture whole. Each prints a sum of its results.
 *
 *     whole_runs CASE [COUNT]
 */
#include "setup.h"

#include <stdint.h>

#define CASE(name) if (!strcmp(argv[1], name))
#define FIND(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name)
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))
#define N 256

static const char *SOURCE =
    "typedef float real;\n"
    "struct list { global int *first; int step; };\n"
    "kernel void add(global int *v, int n) { v[get_global_id(0)] = v[get_global_id(0)] * 3 + n; }\n"
    "kernel void follow(global struct list *l) { l->first[get_global_id(0)] += l->step; }\n"
    "kernel void paint(read_only image2d_t in, write_only image2d_t out, sampler_t s) {\n"
    "    int2 at = (int2)(get_global_id(0) % 16, get_global_id(0) / 16);\n"
    "    write_imageui(out, at, read_imageui(in, s, at + 1) + 1); }\n"
    "kernel void shade(global real *v, int turn) {\n"
    "    int i = get_global_id(0);\n"
    "    if (turn == 4 && i == 7) v[i] = as_float(as_int(v[i]) + SLIP); }\n"
    "kernel void fold(global real *v) { real x = v[get_global_id(0)] * 5; v[get_global_id(0)] = x - floor(x); }\n"
    "kernel void count(global int *bins, int turn) { atomic_inc(&bins[get_global_id(0) % 50 + (turn > 6)]); }\n"
    "kernel void wreck(global int *v, int turn) { v[turn == 3 ? (long)SLIP << 44 : 0] = 1; }\n"
    "global int runs;\n"
    "kernel void unsteady(global int *v) { v[0] = ++runs; v[1] = (ulong)v >> 12; }\n";

static int host[N];
static long total;
static cl_mem buffer;

static cl_kernel named(const char *name) {
    cl_kernel made = clCreateKernel(program, name, NULL);
    REQUIRE(made);
    return made;
}

static void launch(cl_command_queue on, cl_kernel what, size_t items, cl_event *after, cl_event *done) {
    OK(clEnqueueNDRangeKernel(on, what, 1, NULL, &items, NULL, !!after, after, done)); /* launch */
}

static void add(cl_command_queue on, cl_mem to, size_t items, int n, cl_event *after, cl_event *done) {
    cl_kernel adder = named("add");
    SET(adder, 0, to);
    SET(adder, 1, n);
    launch(on, adder, items, after, done);
    OK(clReleaseKernel(adder));
}

static void sum(const int *numbers) {
    for (int i = 0; i < N; i++) total += (long)numbers[i] * (i + 1);
}

static void transfers(void) {
    size_t zero[3] = {0}, origin[3] = {8, 1, 0}, region[3] = {16, 3, 1};
    OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, origin, origin, region, 64, 0, 32, 0, host, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(queue, buffer, &(short){5}, 2, 600, 40, 0, NULL, NULL));
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){512, 256}, NULL);
    add(queue, part, 64, 1, NULL, NULL);
    int *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 40, 80, 0, NULL, NULL, NULL);
    mapped[3] = 77;
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    cl_mem blank = clCreateBuffer(context, CL_MEM_HOST_NO_ACCESS, sizeof host, NULL, NULL);
    OK(clEnqueueCopyBuffer(queue, buffer, blank, 0, 4, 800, 0, NULL, NULL));
    cl_kernel adder = named("add");
    SET(adder, 0, blank);
    SET(adder, 1, (int){9});
    launch(queue, clCloneKernel(adder, NULL), 100, NULL, NULL);
    OK(clEnqueueCopyBufferRect(queue, blank, buffer, origin, zero, region, 64, 0, 16, 0, 0, NULL, NULL));

    static _Alignas(4096) int used[N];
    cl_mem shared = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof used, used, NULL);
    for (int turn = 0; turn < 2; turn++) {
        used[turn] = 41;
        add(queue, shared, N, 2, NULL, NULL);
        OK(clFinish(queue));
    }
    sum(used);
}

static void images(void) {
    size_t zero[3] = {0}, sides[3] = {16, 16, 1}, corner[3] = {2, 3, 0}, part[3] = {4, 5, 1}, pitch;
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 16, 16};
    cl_mem in = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &description, host, NULL);
    cl_mem out = clCreateImage(context, 0, &format, &description, NULL, NULL);
    OK(clEnqueueWriteImage(queue, in, CL_TRUE, corner, part, 40, 0, host, 0, NULL, NULL));
    OK(clEnqueueFillImage(queue, in, (cl_uint[]){1, 2, 3, 4}, zero, part, 0, NULL, NULL));
    char *mapped = clEnqueueMapImage(queue, in, CL_TRUE, CL_MAP_WRITE, corner, part, &pitch, NULL, 0, NULL, NULL, NULL);
    mapped[2 * pitch + 1] = 99;
    OK(clEnqueueUnmapMemObject(queue, in, mapped, 0, NULL, NULL));
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    cl_kernel painter = named("paint");
    SET(painter, 0, in);
    SET(painter, 1, out);
    SET(painter, 2, sampler);
    launch(queue, painter, N, NULL, NULL);
    OK(clEnqueueCopyImageToBuffer(queue, out, buffer, zero, sides, 0, 0, NULL, NULL));
}

struct list {
    int *first, step;
};

static void svm(void) {
    int *numbers = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof host, 0);
    struct list *list = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *list, 0);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, numbers, host, sizeof host, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, numbers + 4, 16, 0, NULL, NULL));
    numbers[5] = -8;
    OK(clEnqueueSVMUnmap(queue, numbers + 4, 0, NULL, NULL));
    cl_kernel follower = named("follow");
    OK(clSetKernelArgSVMPointer(follower, 0, list));
    OK(clSetKernelExecInfo(follower, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof numbers, &numbers));
    for (int step = 1; step < 3; step++) {
        *list = (struct list){numbers + step, step};
        launch(queue, follower, 100, NULL, NULL);
        OK(clFinish(queue));
    }
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, numbers, sizeof host, 0, NULL, NULL));
    sum(host);
    clSVMFree(context, numbers);
}

static void usm(void) {
    FIND(clDeviceMemAllocINTEL);
    FIND(clSharedMemAllocINTEL);
    FIND(clEnqueueMemcpyINTEL);
    FIND(clSetKernelArgMemPointerINTEL);
    FIND(clMemBlockingFreeINTEL);
    int *own = clDeviceMemAllocINTEL(context, device, NULL, sizeof host, 0, NULL);
    int *shared = clSharedMemAllocINTEL(context, device, NULL, sizeof host, 0, NULL);
    memcpy(shared, host, sizeof host);
    OK(clEnqueueMemcpyINTEL(queue, CL_FALSE, own, shared, sizeof host, 0, NULL, NULL));
    cl_kernel adder = named("add");
    OK(clSetKernelArgMemPointerINTEL(adder, 0, own + 2));
    SET(adder, 1, (int){4});
    launch(queue, adder, N - 2, NULL, NULL);
    OK(clEnqueueMemcpyINTEL(queue, CL_TRUE, host, own, sizeof host, 0, NULL, NULL));
    sum(host);
    OK(clMemBlockingFreeINTEL(context, own));
}

static void *set_later(void *event) {
    usleep(200000);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    return NULL;
}

/* The commands run in another order than that of their calls. */
static void user_events(void) {
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event first = clCreateUserEvent(context, NULL), second = clCreateUserEvent(context, NULL), written, added;
    static int later[N];
    OK(clEnqueueWriteBuffer(loose, buffer, CL_FALSE, 0, 400, later, 1, &first, &written));
    add(loose, buffer, N, 1, &written, &added);
    add(queue, buffer, N, 2, &added, NULL);
    add(queue, buffer, N, 3, NULL, NULL);
    add(loose, buffer, N, 4, NULL, &added);
    OK(clWaitForEvents(1, &added));
    later[9] = 1234;
    OK(clSetUserEventStatus(first, CL_COMPLETE));
    OK(clFinish(queue));

    pthread_t thread;
    pthread_create(&thread, NULL, set_later, second);
    add(queue, buffer, N, 5, &second, NULL);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    sum(host);
    pthread_join(thread, NULL);
}

static void *add_often(void *n) {
    cl_mem own = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    cl_command_queue its = clCreateCommandQueue(context, device, 0, NULL);
    for (int i = 0; i < 20; i++) {
        add(i % 2 ? its : queue, own, N, (intptr_t)n, NULL, NULL);
        OK(clFinish(i % 2 ? its : queue));
    }
    return own;
}

static void threads(void) {
    pthread_t all[4];
    for (intptr_t i = 0; i < 4; i++) pthread_create(&all[i], NULL, add_often, (void *)i);
    for (int i = 0; i < 4; i++) {
        void *own;
        pthread_join(all[i], &own);
        OK(clEnqueueCopyBuffer(queue, own, buffer, 0, 256 * i, 256, 0, NULL, NULL));
    }
}

/* The program's kernel comes from a compiled binary, which is then linked. */
static void linked(void) {
    const char *source = "kernel void add(global int *v, int n) { v[get_global_id(0)] += n; }";
    cl_program compiled = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clCompileProgram(compiled, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    size_t size;
    OK(clGetProgramInfo(compiled, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(compiled, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    REQUIRE(program = clLinkProgram(context, 0, NULL, NULL, 1, &loaded, NULL, NULL, NULL));
    add(queue, buffer, N, 6, NULL, NULL);
}

static void turns(const char *name, size_t items, int count) {
    cl_kernel first = named(name), folder = named("fold");
    SET(first, 0, buffer);
    SET(folder, 0, buffer);
    for (int turn = 1; turn <= count; turn++) {
        SET(first, 1, turn);
        launch(queue, first, items, NULL, NULL);
        if (!strcmp(name, "shade")) launch(queue, folder, N, NULL, NULL);
    }
}

static void nothing(void *unused) {}

int main(int argc, char **argv) {
    int count = argc > 2 ? atoi(argv[2]) : 10;
    set_up(0);
    /* A driver that defines SLIP gives other results. Only one case needs OpenCL C 2.0. */
    const char *parts[] = {"#ifndef SLIP\n#define SLIP 0\n#endif\n", SOURCE};
    int is_new = !strcmp(argv[1], "unsteady");
    size_t lengths[] = {0, is_new ? 0 : strstr(SOURCE, "global int runs") - SOURCE};
    program = clCreateProgramWithSource(context, 2, parts, lengths, NULL);
    OK(clBuildProgram(program, 0, NULL, is_new ? "-cl-std=CL2.0" : NULL, NULL, NULL));
    for (int i = 0; i < N; i++) host[i] = i * 7919;
    CASE("shade") for (int i = 0; i < N; i++) memcpy(&host[i], &(float){1.0f / (i + 3)}, 4);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);

    CASE("transfers") transfers();
    CASE("images") images();
    CASE("svm") svm();
    CASE("usm") usm();
    CASE("user-events") user_events();
    CASE("threads") threads();
    CASE("linked") linked();
    CASE("shade") turns("shade", N, count);
    CASE("wreck") turns("wreck", 1, count);
    CASE("add") turns("add", N, count);
    CASE("count") {
        cl_mem all = buffer;
        buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 50 * sizeof(int), host, NULL);
        turns("count", 100, count);
        buffer = all;
    }
    /* Its outputs have an address, which no other process shares, and the count of its runs. */
    CASE("unsteady") {
        cl_kernel unsteady = named("unsteady");
        SET(unsteady, 0, buffer);
        launch(queue, unsteady, 1, NULL, NULL);
    }
    CASE("native") OK(clEnqueueNativeKernel(queue, nothing, NULL, 0, 0, NULL, NULL, 0, NULL, NULL)); /* native */
    CASE("large") for (int i = 0; i < count; i++) {
        cl_mem large = clCreateBuffer(context, 0, 1 << 18, NULL, NULL);
        add(queue, large, 1 << 16, i, NULL, NULL);
        OK(clReleaseMemObject(large));
    }
    /* A few bytes of large fresh buffers are written and copied, as by a program that probes for free memory. */
    CASE("sparse") for (int i = 0; i < count; i++) {
        cl_mem large = clCreateBuffer(context, 0, 4 << 20, NULL, NULL);
        OK(clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, sizeof host[0] * N, host, 0, NULL, NULL));
        OK(clEnqueueCopyBuffer(queue, large, buffer, 8, 0, 64, 0, NULL, NULL));
        OK(clReleaseMemObject(large));
    }
    /* Each launch changes only the first KiB of a large buffer. */
    CASE("corner") {
        int items = 1 << 20, *numbers = malloc(items * sizeof(int));
        for (int i = 0; i < items; i++) numbers[i] = i;
        cl_mem large = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, items * sizeof(int), numbers, NULL);
        for (int i = 0; i < count; i++) add(queue, large, N, i, NULL, NULL);
    }
    if (strcmp(argv[1], "shade")) add(queue, buffer, N, 8, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    sum(host);
    printf("%ld\n", total);
}
