// Throws through the driver and the tracer a thousand times.
#include "setup.h"

static void fail(cl_program, void *number) {
    throw *static_cast<int *>(number);
}

int main() {
    set_up(0);
    for (int i = 0; i < 1000; i++) {
        try {
            clBuildProgram(program, 0, nullptr, nullptr, fail, &i);
        } catch (int number) {
            mark(number);
        }
    }
}
