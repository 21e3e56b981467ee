/* sanitized CASE [ARGUMENT]: programs for `cltrace sanitize`. The kernel `shift` overruns `to` if `by` is not
 * zero, and otherwise adds one to each element. */
#include "setup.h"
#include <sys/mman.h>

#define COUNT 64
#define BYTES (COUNT * sizeof(int))

static const char *source = "void put(global int *to, int at, int value) {\n"
                            "    to[at] = value;\n"
                            "}\n"
                            "kernel void shift(global const int *from, global int *to, int by) {\n"
                            "    int i = get_global_id(0);\n"
                            "    put(to, i + by, from[i] + 1);\n"
                            "}\n"
                            "kernel void spread(global int *to, local int *tile, global int *none) {\n"
                            "    tile[get_local_id(0)] = get_global_id(0);\n"
                            "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                            "    to[get_global_id(0)] = none ? -1 : tile[get_local_size(0) - 1 - get_local_id(0)];\n"
                            "}\n";
static int zeros[COUNT];

static cl_program create(const char *text) {
    return clCreateProgramWithSource(context, 1, &text, NULL, NULL);
}

static cl_program build(const char *text, const char *options) {
    cl_program built = create(text);
    OK(clBuildProgram(built, 0, NULL, options, NULL, NULL));
    return built;
}

static cl_mem zeroed(void) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, zeros, NULL);
}

static cl_mem unwritten(void) {
    return clCreateBuffer(context, 0, BYTES, NULL, NULL);
}

static void launch(cl_kernel which, size_t size, int by, cl_event after) {
    OK(clSetKernelArg(which, 2, sizeof by, &by));
    OK(clEnqueueNDRangeKernel(queue, which, 1, NULL, &size, NULL, !!after, after ? &after : NULL, NULL)); /* launch */
}

static void shift(cl_mem from, cl_mem to, size_t size, int by, cl_event after) {
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clSetKernelArg(kernel, 1, sizeof to, &to));
    launch(kernel, size, by, after);
}

static void show(cl_mem buffer) {
    int values[COUNT];
    OK(clFinish(queue));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    printf("%d %d\n", values[1], values[COUNT - 1]);
    fflush(stdout);
}

/* Five launches back and forth between two buffers, of which the third and the fifth shift by `by`. */
static void steps(int by, int is_held) {
    cl_mem both[] = {zeroed(), zeroed()};
    cl_event held = is_held ? clCreateUserEvent(context, NULL) : NULL;
    for (int step = 1; step <= 5; step++) {
        shift(both[~step & 1], both[step & 1], COUNT, step == 3 || step == 5 ? by : 0, held);
        OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    }
    if (held) OK(clSetUserEventStatus(held, CL_COMPLETE));
    show(both[1]);
}

static void on_destruction(cl_mem buffer, void *flag) {
    *(volatile int *)flag = 1;
}

/* Prints what could give the checks away. */
static void observes(void) {
    cl_mem from = zeroed(), to = zeroed();
    cl_kernel spread = clCreateKernel(program, "spread", NULL);
    size_t size = COUNT, group = 8, odd = 7, huge = 1 << 20, limit, length;
    OK(clSetKernelArg(spread, 0, sizeof to, &to));
    printf("unset %d\n", clEnqueueNDRangeKernel(queue, spread, 1, NULL, &size, &group, 0, NULL, NULL));
    OK(clSetKernelArg(spread, 1, 8 * sizeof(int), NULL));
    OK(clSetKernelArg(spread, 2, sizeof to, NULL));
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, spread, 1, NULL, &size, &group, 0, NULL, &event));
    show(to);
    printf("extra %d\n", clSetKernelArg(spread, 3, sizeof to, &to));
    printf("odd %d\n", clEnqueueNDRangeKernel(queue, spread, 1, NULL, &size, &odd, 0, NULL, NULL));
    printf("huge %d\n", clEnqueueNDRangeKernel(queue, spread, 1, NULL, &huge, &huge, 0, NULL, NULL));
    cl_kernel unset = clCreateKernel(program, "spread", NULL);
    printf("fresh %d\n", clEnqueueNDRangeKernel(queue, unset, 1, NULL, &size, &group, 0, NULL, NULL));
    cl_uint count, type;
    cl_ulong local;
    OK(clGetKernelInfo(spread, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    OK(clGetKernelWorkGroupInfo(spread, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL));
    OK(clGetKernelWorkGroupInfo(spread, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &length));
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    printf("%u arguments, %zu, %lu, source %zu, command %x\n", count, limit, local, length, type);

    /* A clone keeps the arguments that its original had. */
    shift(from, to, COUNT, 0, NULL);
    cl_kernel clone = clCloneKernel(kernel, NULL);
    shift(to, from, COUNT, 0, NULL);
    launch(clone, COUNT, 0, NULL);
    OK(clEnqueueTask(queue, clone, 0, NULL, NULL));
    show(to);

    static volatile int is_destroyed;
    OK(clSetMemObjectDestructorCallback(from, on_destruction, (void *)&is_destroyed));
    OK(clReleaseMemObject(from));
    cl_kernel all[] = {kernel, clone, spread, unset};
    for (int i = 0; i < 4; i++) OK(clReleaseKernel(all[i]));
    while (!is_destroyed) usleep(1000);
    printf("rebuild %d\n", clBuildProgram(program, 0, NULL, "-Dvalue=other", NULL, NULL));
}

static void *launch_many(void *by) {
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel clone = clCreateKernel(program, "shift", NULL);
    cl_mem from = zeroed(), to = zeroed();
    OK(clSetKernelArg(clone, 0, sizeof from, &from));
    OK(clSetKernelArg(clone, 1, sizeof to, &to));
    OK(clSetKernelArg(clone, 2, sizeof(int), by));
    for (int i = 0; i < 25; i++) OK(clEnqueueNDRangeKernel(own, clone, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL));
    OK(clFinish(own));
    return NULL;
}

static void threads(void) {
    pthread_t all[4];
    int by[] = {0, 0, 1, 0};
    for (int i = 0; i < 4; i++) pthread_create(&all[i], NULL, launch_many, &by[i]);
    for (int i = 0; i < 4; i++) pthread_join(all[i], NULL);
}

/* Writes a new buffer in one way, all but its last `missing` elements, and has a kernel read all of it. */
static void writes(const char *how, size_t missing) {
    cl_mem buffer = unwritten(), other = unwritten(), to = zeroed();
    size_t bytes = BYTES - missing * sizeof(int), origin[3] = {0};
    size_t rows[] = {4, COUNT / 2 - missing, 1}, beside[] = {4, 0, 0}, all_rows[] = {4, COUNT / 2, 1};
    if (!strcmp(how, "write")) {
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, zeros, 0, NULL, NULL));
    } else if (!strcmp(how, "fill")) {
        OK(clEnqueueFillBuffer(queue, buffer, zeros, 4, 0, bytes, 0, NULL, NULL));
    } else if (!strcmp(how, "rect")) {
        OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, all_rows, 8, 0, 0, 0, zeros, 0, NULL, NULL));
        OK(clEnqueueCopyBufferRect(queue, to, buffer, origin, beside, rows, 0, 0, 8, 0, 0, NULL, NULL));
    } else if (!strcmp(how, "map")) {
        void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, NULL);
        OK(clEnqueueUnmapMemObject(queue, buffer, memset(mapped, 0, bytes), 0, NULL, NULL));
    } else if (!strcmp(how, "kernel")) {
        shift(to, buffer, COUNT - missing, 0, NULL);
    } else if (!strcmp(how, "copy")) {
        shift(to, other, COUNT - missing, 0, NULL);
        OK(clEnqueueCopyBuffer(queue, other, buffer, 0, 0, BYTES, 0, NULL, NULL));
    } else if (!strcmp(how, "sub-buffer")) {
        cl_buffer_region half = {BYTES / 2, BYTES / 2};
        OK(clEnqueueFillBuffer(queue, buffer, zeros, 4, 0, BYTES / 2, 0, NULL, NULL));
        shift(to, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL), COUNT / 2 - missing, 0, NULL);
    } else {
        REQUIRE(!strcmp(how, "svm"));
        int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
        OK(clEnqueueSVMMemFill(queue, shared, zeros, 4, 8, 0, NULL, NULL));
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 2, zeros, bytes - 8, 0, NULL, NULL));
        OK(clSetKernelArgSVMPointer(kernel, 0, shared));
        OK(clSetKernelArg(kernel, 1, sizeof to, &to));
        launch(kernel, COUNT, 0, NULL);
        return;
    }
    shift(buffer, to, COUNT, 0, NULL);
}

/* The kernel gets a pointer into the middle of an allocation. */
static void shared(const char *kind, int by) {
    cl_mem from = zeroed();
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    if (!strcmp(kind, "svm")) {
        int *block = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof block, &block));
        OK(clSetKernelArgSVMPointer(kernel, 1, block + 8));
        launch(kernel, COUNT - 8, by, NULL);
        OK(clFinish(queue));
        clSVMFree(context, block);
        return;
    }
#define EXTENSION(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name)
    EXTENSION(clSharedMemAllocINTEL);
    EXTENSION(clSetKernelArgMemPointerINTEL);
    EXTENSION(clGetMemAllocInfoINTEL);
    EXTENSION(clMemBlockingFreeINTEL);
    int *block = clSharedMemAllocINTEL(context, device, NULL, BYTES, 128, NULL), *base;
    size_t size;
    OK(clGetMemAllocInfoINTEL(context, block + 8, CL_MEM_ALLOC_BASE_PTR_INTEL, sizeof base, &base, NULL));
    OK(clGetMemAllocInfoINTEL(context, block + 8, CL_MEM_ALLOC_SIZE_INTEL, sizeof size, &size, NULL));
    REQUIRE(base == block && size == BYTES && (size_t)block % 128 == 0);
    OK(clSetKernelArgMemPointerINTEL(kernel, 1, block + 8));
    launch(kernel, COUNT - 8, by, NULL);
    OK(clMemBlockingFreeINTEL(context, block));
}

/* The kernel's header is gone by its first launch. */
static void includes(void) {
    FILE *header = fopen("put.h", "w");
    fputs("\nvoid put(global int *to, int at) { to[at] = VALUE; }\n", header);
    fclose(header);
    program = build("#include \"put.h\"\nkernel void shift(global int *from, global int *to, int by) { put(to, get_global_id(0) + by); }",
                    "-I . -DVALUE=7");
    unlink("put.h");
    kernel = clCreateKernel(program, "shift", NULL);
    steps(1, 0);
}

/* `shift` is in a unit that has all it calls. `remote` calls a function of another unit. */
static void links(void) {
    cl_program units[] = {create("void put(global int *to, int at, int value);\n"
                                 "kernel void remote(global int *from, global int *to, int by) { put(to, 1, 9); }"),
                          create(source)};
    for (int i = 0; i < 2; i++) OK(clCompileProgram(units[i], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    REQUIRE(program = clLinkProgram(context, 0, NULL, NULL, 2, units, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "shift", NULL);
    steps(1, 0);
    kernel = clCreateKernel(program, "remote", NULL);
    steps(0, 0);
}

/* Its kernels share a variable, which a program of the tracer's own would not have. */
static void counts(void) {
    program = build("global int total;\n"
                    "kernel void add(global int *from, global int *to, int by) { atomic_inc(&total); }\n"
                    "kernel void get(global int *from, global int *to, int by) { to[get_global_id(0)] = total; }",
                    "-cl-std=CL2.0");
    for (int i = 0; i < 2; i++) {
        kernel = clCreateKernel(program, i ? "get" : "add", NULL);
        steps(0, 0);
    }
}

/* A held launch whose fault comes long after it has begun. */
static void dawdles(void) {
    program = build("kernel void slow(global int *from, global int *to, int by) {\n"
                    "    for (volatile int i = 0; i < 20000000; i++) {}\n"
                    "    to[by] = 1;\n"
                    "}", NULL);
    kernel = clCreateKernel(program, "slow", NULL);
    cl_event held = clCreateUserEvent(context, NULL);
    shift(zeroed(), zeroed(), 1, COUNT, held);
    OK(clSetUserEventStatus(held, CL_COMPLETE));
}

/* The kernel's input is memory that nothing may write. */
static void protects(void) {
    void *memory = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_mem to = zeroed();
    shift(clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, BYTES, memory, NULL), to, COUNT, 0, NULL);
    show(to);
}

/* With BINARY set, the program comes from that file, which is written first if it is missing. */
static cl_program load(const char *path) {
    size_t size;
    unsigned char *binary = malloc(1 << 24);
    if (access(path, R_OK)) {
        cl_program built = build(source, NULL);
        OK(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        OK(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
        OK(clReleaseProgram(built));
        FILE *file = fopen(path, "wb");
        REQUIRE(fwrite(binary, size, 1, file) == 1 && !fclose(file));
    }
    size = fread(binary, 1, 1 << 24, fopen(path, "rb"));
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
    OK(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
    return loaded;
}

int main(int argc, char **argv) {
    const char *name = argv[1];
    int number = atoi(argv[argc - 1]);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    cl_command_queue_properties order = getenv("OUT_OF_ORDER") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    REQUIRE(queue = clCreateCommandQueue(context, device, order, NULL));
    program = getenv("BINARY") ? load(getenv("BINARY")) : build(source, NULL);
    REQUIRE(kernel = clCreateKernel(program, "shift", NULL));
    if (!strcmp(name, "steps")) steps(number, 0);
    else if (!strcmp(name, "held")) steps(number, 1);
    else if (!strcmp(name, "pauses")) steps(number, 0), getchar(), steps(0, 0);
    else if (!strcmp(name, "observes")) observes();
    else if (!strcmp(name, "threads")) threads();
    else if (!strcmp(name, "writes")) writes(argv[2], number);
    else if (!strcmp(name, "shared")) shared(argv[2], number);
    else if (!strcmp(name, "includes")) includes();
    else if (!strcmp(name, "dawdles")) dawdles();
    else if (!strcmp(name, "protects")) protects();
    else if (!strcmp(name, "links")) links();
    else if (!strcmp(name, "counts")) counts();
    else REQUIRE(!"the case exists");
    OK(clFinish(queue));
}
