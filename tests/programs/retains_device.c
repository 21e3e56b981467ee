/* Calls a function of OpenCL 1.2, whatever the platform's version. */
#include "setup.h"

int main(void) {
    set_up(0);
    clRetainDevice(device);
}
