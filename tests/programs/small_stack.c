/* Makes all its calls on a thread with the least stack that there is, and prints the bytes used. */
#include "setup.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>

static void on_event(cl_event event, cl_int status, void *data) {
    mark(0);
}

static void *work(void *unused) {
    size_t global = 1;
    cl_event event;
    char bytes[4] = "";
    set_up(0);
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    OK(clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, bytes, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL));
    for (int i = 0; i < 100; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    mark_many(300000);
    double (*unknown)(double, int) = clGetExtensionFunctionAddressForPlatform(platform, "clMultiplyMOCK");
    REQUIRE(unknown(1, 2) == 2);
    return NULL;
}

int main(void) {
    /* The loader needs more than the thread has to find its drivers. The child records anew, so the
     * thread's first call is still the first of its process. */
    int status;
    OK(clGetPlatformIDs(1, &platform, NULL));
    if (fork()) return wait(&status) < 0 || status != 0;

    size_t size = PTHREAD_STACK_MIN, page = getpagesize(), untouched = 0;
    char *guard = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *stack = memset(guard + page, 0x55, size);
    REQUIRE(mprotect(guard, page, PROT_NONE) == 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstack(&attributes, stack, size) == 0);
    REQUIRE(pthread_create(&thread, &attributes, work, NULL) == 0);
    pthread_join(thread, NULL);
    while (stack[untouched] == 0x55) untouched++;
    printf("%zu\n", size - untouched);
}
