// Leaves a callback by `throw` or `longjmp`, launches 50 times from frames above or below the call
// that it left, and ends without exit handlers.
#include "setup.h"

#include <alloca.h>
#include <setjmp.h>

static jmp_buf back;

static void leave(cl_event, cl_int, void *how) {
    if (!strcmp(static_cast<char *>(how), "throw")) throw 1;
    longjmp(back, 1);
}

// Calls `work` with so many more bytes of stack in use.
template <class Work> __attribute__((noinline)) static void below(size_t bytes, Work work) {
    void *room = memset(alloca(bytes), 0, bytes);
    work();
    asm volatile("" : : "r"(room) : "memory");
}

static void launch(cl_event *event) {
    size_t global = 100;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, nullptr, 0, nullptr, event));
    OK(clFinish(queue));
}

int main(int, char **argv) {
    static cl_event event;
    set_up(0);
    launch(&event);
    try {
        if (!setjmp(back)) below(50000, [=] { clSetEventCallback(event, CL_COMPLETE, leave, argv[1]); });
    } catch (int) {
    }
    for (int i = 0; i < 50; i++) below(atoi(argv[2]), [] { launch(nullptr); });
    _exit(0);
}
