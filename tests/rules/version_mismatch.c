#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    char version[64];
    if (fixed) clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL);
    if (fixed && strcmp(version, "OpenCL 1.2") < 0) return 0;
    CASE("device") clRetainDevice(device); /* fault: device */
    CASE("queue") clEnqueueBarrierWithWaitList(queue, FREELY); /* fault: queue */
}
