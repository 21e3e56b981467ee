/* On the mock driver: sends the same bytes twice, races with a read, and uses a released buffer, all
 * through a function that the table of a release does not have. */
#include "setup.h"

static char tile[100000], back[100];

int main(void) {
    set_up(0);
    cl_int (*write)(cl_command_queue, void *, size_t, cl_mem, size_t, cl_bool, cl_uint, void *, void *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWriteTileMOCK");
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, 200000, NULL, NULL);
    OK(write(queue, tile, sizeof tile, buffer, 1000, CL_TRUE, 0, NULL, NULL));
    OK(write(queue, tile, sizeof tile, buffer, 1000, CL_FALSE, 0, NULL, NULL)); /* again */
    OK(clEnqueueReadBuffer(other, buffer, CL_TRUE, 900, sizeof back, back, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(other, buffer, CL_TRUE, 901, sizeof back, back, 0, NULL, NULL)); /* race */
    OK(clFinish(queue));
    OK(clReleaseMemObject(buffer));
    OK(write(queue, tile, 10, buffer, 0, CL_TRUE, 0, NULL, NULL)); /* released */
}
