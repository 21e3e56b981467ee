// Fails and leaks through the C++ bindings.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

__attribute__((noinline)) static void fetch(cl::CommandQueue &queue, cl::Buffer &buffer) {
    static char host[128];
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof host, host); /* the read */
    queue.finish();
}

int main() {
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue queue(context);
    cl::Buffer buffer(context, CL_MEM_READ_WRITE, 64);
    fetch(queue, buffer); /* the caller */
    queue.flush();
}
