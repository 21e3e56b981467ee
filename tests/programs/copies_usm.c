/* On the mock driver: copies through an extension function. */
#include "setup.h"

int main(void) {
    set_up(0);
    clEnqueueMemcpyINTEL_fn copy = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMemcpyINTEL");
    OK(copy(queue, CL_FALSE, &queue, &kernel, 700, 0, NULL, NULL));
    OK(clFinish(queue));
}
