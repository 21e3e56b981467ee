/* Looks up functions that no table has, and calls the first few twice.
 *
 *     unknown_functions LOOKUPS CALLED
 */
#include "setup.h"

struct pair {
    long sum;
    double product;
};

int main(int argc, char **argv) {
    int called = atoi(argv[2]);
    set_up(0);
    for (int i = 0; i < atoi(argv[1]); i++) {
        char name[32];
        sprintf(name, "clMultiplyMOCK%d", i);
        double (*multiply)(double, int) = clGetExtensionFunctionAddressForPlatform(platform, name);
        REQUIRE(multiply && multiply == clGetExtensionFunctionAddressForPlatform(platform, name));
        if (i < called) REQUIRE(multiply(multiply(0.5, i), 2) == i);
    }
    if (!called) return 0;
    struct pair (*mix)(long, long, long, long, long, long, long, double, long, ...) =
        clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMixMOCK");
#define TWO(n) n##l, 2.0, n##l + 1, 2.0
    struct pair result = mix(1, 2, 3, 4, 5, 6, 7, 1.5, 10, TWO(1), TWO(3), TWO(5), TWO(7), TWO(9)); /* the call */
    printf("%ld %g\n", result.sum, result.product);
}
