/* Programs that wait, call back and share memory in the ways that a capture could disturb. The first
   argument names one. Each ends at once when it is not traced, and prints what it computed. */
#include "setup.h"
#include <stdatomic.h>
#include <sys/mman.h>

enum { ITEMS = 16, SIZE = ITEMS * sizeof(int), LARGE = 200 << 10 };

static const char *SOURCE =
    "kernel void add(global int *v) { v[get_global_id(0)] += 1; }\n"
    "kernel void copy(global const int *from, global int *v, int at) { v[0] += from[at]; }\n"
    "kernel void follow(global const ulong *link, global int *v) { v[0] += *(global int *)*link; }\n"
    "kernel void peek(ulong address, global int *v) { v[0] += *(global int *)address; }\n"
    "kernel void spin(volatile global int *flag) { while (!*flag) {} }\n";

static const char *mode;
static cl_mem values;
static atomic_int ended;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int is(const char *name) { return !strcmp(mode, name); }

static cl_event user_event(void) { return clCreateUserEvent(context, NULL); }

static cl_event launch(cl_kernel which, size_t items, cl_event after) {
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, which, 1, NULL, &items, NULL, !!after, after ? &after : NULL,
                              &event));
    return event;
}

static cl_event add(cl_event after) { return launch(kernel, ITEMS, after); }

/* One whose second argument is `values`. */
static cl_kernel adder(const char *name) {
    cl_kernel made = clCreateKernel(program, name, NULL);
    OK(clSetKernelArg(made, 1, sizeof values, &values));
    return made;
}

static void add_element(cl_mem from, int at) {
    cl_kernel copy = adder("copy");
    OK(clSetKernelArg(copy, 0, sizeof from, &from));
    OK(clSetKernelArg(copy, 2, sizeof at, &at));
    launch(copy, 1, NULL);
    OK(clFinish(queue));
}

static void await_callbacks(int count) {
    OK(clFlush(queue));
    while (ended < count) usleep(100);
}

static void on_end(cl_event event, cl_int status, void *next) {
    (void)status;
    OK(clReleaseMemObject(clCreateBuffer(context, 0, SIZE, NULL, NULL)));
    if (next) OK(clSetUserEventStatus(next, CL_COMPLETE));
    OK(clReleaseEvent(add(NULL)));
    OK(clFlush(queue));
    OK(clReleaseEvent(event));
    ended++;
}

static void lock_and_count(cl_event event, cl_int status, void *data) {
    (void)event, (void)status, (void)data;
    pthread_mutex_lock(&mutex);
    ended++;
    pthread_mutex_unlock(&mutex);
}

/* Each callback makes a buffer, enqueues, and releases the next launch. */
static void callbacks(void) {
    cl_event first = user_event(), gate = first;
    for (int i = 0; i < 6; i++) {
        cl_event next = i < 5 ? user_event() : NULL;
        OK(clSetEventCallback(add(gate), CL_COMPLETE, on_end, next));
        gate = next;
    }
    OK(clSetUserEventStatus(first, CL_COMPLETE));
    await_callbacks(6);
}

static void locks(void) {
    cl_event gate = user_event();
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 40; i++) OK(clSetEventCallback(add(gate), CL_COMPLETE, lock_and_count, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    pthread_mutex_unlock(&mutex);
    await_callbacks(40);
}

/* Each callback enqueues the next launch. */
static void chain(cl_event event, cl_int status, void *left) {
    static _Thread_local int depth;
    (void)status;
    if (event) OK(clReleaseEvent(event));
    if (!left) return (void)ended++;
    if (++depth > 100) puts("the callbacks recurse");
    OK(clSetEventCallback(add(NULL), CL_COMPLETE, chain, (char *)left - 1));
    OK(clFlush(queue));
    depth--;
}

static void late_callback(void) {
    cl_event event = add(NULL);
    OK(clFinish(queue));
    OK(clSetEventCallback(event, CL_COMPLETE, lock_and_count, NULL));
    printf("%d has run\n", ended);
}

static void unmap_memory(cl_event event, cl_int status, void *memory) {
    (void)event, (void)status;
    munmap(memory, LARGE);
    ended++;
}

/* The callback of a read takes its memory away. */
static void frees_in_callback(void) {
    cl_mem large = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, LARGE, calloc(1, LARGE), NULL);
    cl_event gate = user_event(), event;
    for (int i = 0; i < 20; i++) {
        void *to = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        OK(clEnqueueReadBuffer(queue, large, CL_FALSE, 0, LARGE, to, 1, &gate, &event));
        OK(clSetEventCallback(event, CL_COMPLETE, unmap_memory, to));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    await_callbacks(20);
}

static void *enqueue_then_set(void *gate) {
    usleep(100 * 1000);
    add(NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

/* A blocking read with another thread's launch behind it, or beside a held launch. */
static void blocks(cl_command_queue_properties properties) {
    cl_mem other = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, (int[ITEMS]){7}, NULL);
    REQUIRE(queue = clCreateCommandQueue(context, device, properties, NULL));
    cl_event gate = user_event();
    pthread_t thread;
    int first = 0;
    if (properties) OK(clEnqueueFillBuffer(queue, other, &first, 4, 4, 4, 1, &gate, NULL));
    pthread_create(&thread, NULL, enqueue_then_set, gate);
    OK(clEnqueueReadBuffer(queue, other, CL_TRUE, 0, 4, &first, !properties,
                           properties ? NULL : &gate, NULL));
    printf("read %d\n", first);
    pthread_join(thread, NULL);
}

static void gates(int count) {
    cl_event *all = calloc(count, sizeof *all);
    for (int i = 0; i < count; i++) OK(clReleaseEvent(add(all[i] = user_event())));
    for (int i = 0; i < count; i++) OK(clSetUserEventStatus(all[i], CL_COMPLETE));
}

/* The second launch passes a held one, and the third waits for it only through a barrier. */
static void out_of_order(void) {
    REQUIRE(queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL));
    cl_event gate = user_event();
    add(gate);
    OK(clWaitForEvents(1, &(cl_event){add(NULL)}));
    OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    add(NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

/* The first launch is refused, so its user event, which is never set, holds nothing back. */
static void refused(void) {
    REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){7}, 1,
                                   &(cl_event){user_event()}, NULL));
    add(NULL);
}

/* The driver may give the addresses of these user events to later events. */
static void abandons(void) {
    cl_event gate = user_event(), unset[32];
    for (int i = 0; i < 32; i++) unset[i] = user_event();
    for (int i = 0; i < 32; i++) OK(clReleaseEvent(unset[i]));
    add(gate);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

/* One user event cancels the launch, so the other is never set. */
static void half_cancelled(void) {
    cl_event gates[] = {user_event(), user_event()}, event;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 2, gates, &event));
    OK(clSetUserEventStatus(gates[0], -1));
    REQUIRE(clWaitForEvents(1, &event) != CL_SUCCESS);
    add(NULL);
}

/* An error cancels the first launch. The second is in another queue. */
static void cancelled(void) {
    cl_event gate = user_event();
    add(gate);
    OK(clSetUserEventStatus(gate, -1));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    add(NULL);
}

/* A held kernel ends the process. */
static void crashes(void) {
    cl_kernel peek = adder("peek");
    cl_event gate = user_event();
    OK(clSetKernelArg(peek, 0, sizeof(cl_ulong), &(cl_ulong){8}));
    launch(peek, 1, gate);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

/* Enough calls and data to push the earlier ones out of a flight recorder of 1 MiB. */
static void floods(void) {
    int *numbers = malloc(10 * LARGE);
    for (size_t i = 0; i < 10 * LARGE / sizeof(int); i++) numbers[i] = i;
    cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 10 * LARGE, numbers, NULL);
    for (int at = 1; at <= 3; at++) add_element(from, at);
    for (int i = 0; i < 200000; i++) OK(clSetKernelArg(kernel, 0, sizeof values, &values));
}

static void invalid(void) {
    size_t origin[3] = {0}, huge = 64ul << 30;
    void *zeros = mmap(NULL, huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cl_image_desc side = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &side, 0, 0);
    printf("%d\n", clEnqueueWriteBufferRect(queue, values, CL_TRUE, origin, origin,
                                            (size_t[]){0, 1, -1}, 0, 0, 0, 0, zeros, 0, 0, 0));
    printf("%d\n", clEnqueueWriteImage(queue, image, CL_TRUE, origin, (size_t[]){0, -1, 1}, 0, 0,
                                       zeros, 0, NULL, NULL));
    printf("%d\n", clEnqueueWriteBuffer(queue, values, CL_TRUE, 0, huge, zeros, 0, NULL, NULL));
}

static int *map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size) {
    return clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, 0, NULL, NULL, NULL);
}

static void writes_through_mappings(void) {
    enum { FAR = LARGE / sizeof(int) - 1 };
    cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, LARGE, calloc(1, LARGE), NULL);
    /* After its unmap has been enqueued. */
    cl_event filled = user_event();
    int *mapped = map(from, CL_MAP_WRITE, 0, SIZE);
    OK(clEnqueueUnmapMemObject(queue, from, mapped, 1, &filled, NULL));
    mapped[0] = 10;
    OK(clSetUserEventStatus(filled, CL_COMPLETE));
    add_element(from, 0);
    /* Through one that stays. */
    mapped = map(from, CL_MAP_READ, 0, LARGE);
    mapped[FAR] = 200;
    add_element(from, FAR);
    OK(clEnqueueUnmapMemObject(queue, from, mapped, 0, NULL, NULL));
    /* Beside one, into the host's own memory. */
    int *own = aligned_alloc(4096, LARGE);
    from = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, LARGE, memset(own, 0, LARGE), NULL);
    mapped = map(from, CL_MAP_WRITE, 0, SIZE);
    own[ITEMS] = 3000, own[FAR] = 40000;
    OK(clEnqueueUnmapMemObject(queue, from, mapped, 0, NULL, NULL));
    add_element(from, ITEMS);
    add_element(from, FAR);
}

static void writes_into_svm(void) {
    int *coarse = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
    cl_mem from = clCreateBuffer(context, 0, SIZE, NULL, NULL);
    /* A mapping is the source of a write, and of a new buffer. */
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, coarse, SIZE, 0, NULL, NULL));
    coarse[0] = 10;
    OK(clEnqueueWriteBuffer(queue, from, CL_TRUE, 0, SIZE, coarse, 0, NULL, NULL));
    add_element(from, 0);
    coarse[0] = 200;
    add_element(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, coarse, NULL), 0);
    OK(clEnqueueSVMUnmap(queue, coarse, 0, NULL, NULL));
    OK(clFinish(queue));
    /* Only a pointer in data leads to it. */
    OK(clEnqueueWriteBuffer(queue, from, CL_TRUE, 0, sizeof coarse, &coarse, 0, NULL, NULL));
    coarse[0] = 3000;
    cl_kernel follow = adder("follow");
    OK(clSetKernelArg(follow, 0, sizeof from, &from));
    launch(follow, 1, NULL);
    OK(clFinish(queue));
    /* It is freed while a launch is held that could reach it. */
    cl_event gate = user_event();
    add(gate);
    clSVMFree(context, coarse);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void points_to_the_heap(int through_data) {
    int *heap = malloc(sizeof *heap);
    cl_kernel reader = adder(through_data ? "follow" : "peek");
    cl_mem link = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof heap, &heap, NULL);
    *heap = 21;
    OK(clSetKernelArg(reader, 0, sizeof heap, through_data ? (void *)&link : (void *)&heap));
    launch(reader, 1, NULL);
}

static void waits_for_the_host(void) {
    cl_svm_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    atomic_int *flag = clSVMAlloc(context, flags, sizeof *flag, 0);
    cl_kernel spin = clCreateKernel(program, "spin", NULL);
    *flag = 0;
    OK(clSetKernelArgSVMPointer(spin, 0, flag));
    launch(spin, 1, NULL);
    *flag = 1;
}

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    mode = argv[1];
    set_up(0);
    REQUIRE(program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "add", NULL));
    REQUIRE(values = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, (int[ITEMS]){0}, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof values, &values));

    for (int i = 1; i < argc; i++, ended = 0) {
        mode = argv[i];
        if (is("callbacks")) callbacks();
        else if (is("locks")) locks();
        else if (is("chain")) chain(NULL, 0, (void *)300), await_callbacks(1);
        else if (is("late-callback")) late_callback();
        else if (is("frees")) frees_in_callback();
        else if (is("blocks")) blocks(0);
        else if (is("blocks-beside")) blocks(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        else if (is("gates")) gates(200);
        else if (is("out-of-order")) out_of_order();
        else if (is("refused")) refused();
        else if (is("cancelled")) cancelled();
        else if (is("abandons")) abandons();
        else if (is("half-cancelled")) half_cancelled();
        else if (is("crashes")) crashes();
        else if (is("floods")) floods();
        else if (is("invalid")) invalid();
        else if (is("mappings")) writes_through_mappings();
        else if (is("svm")) writes_into_svm();
        else if (is("heap-argument")) points_to_the_heap(0);
        else if (is("heap-data")) points_to_the_heap(1);
        else if (is("spin")) waits_for_the_host();
        else REQUIRE(!"the case exists");
        int first;
        OK(clFinish(queue));
        OK(clEnqueueReadBuffer(queue, values, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL));
        printf("%s: %d\n", mode, first);
    }
}
