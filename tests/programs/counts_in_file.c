/* Makes numbered calls on 8 threads until it is killed. Each thread keeps its id and the number of
 * calls that it has completed in the file that the argument names. */
#include "setup.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { THREADS = 8 };

static void *work(void *place) {
    volatile int *progress = place;
    progress[0] = gettid();
    for (;;) {
        mark(progress[1]);
        progress[1]++;
        /* Slow enough that a trace can be read in less time than it took to write. */
        if (progress[1] % 1500 == 0) usleep(30000);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int file = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(ftruncate(file, THREADS * 2 * sizeof(int)) == 0);
    int *progress = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    set_up(0);
    alarm(60);
    puts("started");
    fflush(stdout);
    for (int i = 0; i < THREADS; i++) pthread_create(&(pthread_t){0}, NULL, work, progress + 2 * i);
    pause();
}
