/* Calls extension functions of both mock platforms. The second has the later signature. */
#include "setup.h"

#define FIND(platform, name) clGetExtensionFunctionAddressForPlatform(platform, #name)

int main(void) {
    set_up(0);
    cl_platform_id both[2];
    OK(clGetPlatformIDs(2, both, NULL));
    for (int i = 0; i < 2; i++) {
        clHostMemAllocINTEL_fn allocate = FIND(both[i], clHostMemAllocINTEL);
        REQUIRE(allocate == FIND(both[i], clHostMemAllocINTEL));
        REQUIRE(allocate(context, NULL, 100 + i, 0, NULL));
    }
    cl_ulong properties[] = {CL_SEMAPHORE_TYPE_KHR, 1, 0x2053, (cl_ulong)device, 0, 0};
    clCreateSemaphoreWithPropertiesKHR_fn create = FIND(both[0], clCreateSemaphoreWithPropertiesKHR);
    REQUIRE(create(context, properties, NULL));

    cl_sync_point_khr point;
    cl_int (*early)() = FIND(both[0], clCommandFillBufferKHR);
    cl_int (*late)() = FIND(both[1], clCommandFillBufferKHR);
    OK(early(NULL, NULL, NULL, "a", 1ul, 10ul, 20ul, 0, NULL, &point, NULL));
    OK(late(NULL, NULL, NULL, NULL, "b", 1ul, 30ul, 40ul, 0, NULL, &point, NULL));

    double (*multiply)(double, int) = FIND(both[0], clMultiplyMOCK);
    printf("%g %d\n", multiply(1.5, 3), FIND(both[0], clAbsentMOCK) == NULL);
}
