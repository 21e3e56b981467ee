/* Launches a kernel that takes 20 microseconds on the mock driver, without asking for events.
 *
 *     launches COUNT FINISH_EVERY PAUSE_MICROSECONDS
 *
 * With FINISH_EVERY zero it never waits.
 */
#include "setup.h"

int main(int argc, char **argv) {
    int count = atoi(argv[1]), finish_every = atoi(argv[2]), pause = atoi(argv[3]);
    size_t global = 20000;
    set_up(0);
    for (int i = 1; i <= count; i++) {
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
        if (finish_every && i % finish_every == 0) OK(clFinish(queue));
        if (pause) usleep(pause);
    }
    return 0;
}
