/* Passes its argument to system(), between two numbered calls. */
#include "setup.h"

int main(int argc, char **argv) {
    set_up(0);
    mark(0);
    REQUIRE(system(argv[1]) == 0);
    mark(1);
}
