/* A second thread makes calls all the time, and counts them in the file "count". The first flushes
 * once it has begun, and both end soon after. */
#include "setup.h"

#include <fcntl.h>

static volatile int count, is_over;

static void *work(void *unused) {
    int file = open("count", O_WRONLY | O_CREAT, 0600);
    for (; !is_over; usleep(1000)) {
        mark(++count);
        REQUIRE(pwrite(file, (const int *)&count, sizeof count, 0) == sizeof count);
    }
    return unused;
}

int main(void) {
    pthread_t worker;
    set_up(0);
    pthread_create(&worker, NULL, work, NULL);
    while (count < 5) usleep(1000);
    clFlush(queue); /* the flush */
    for (int seen = count; count < seen + 5;) usleep(1000);
    is_over = 1;
    pthread_join(worker, NULL);
    puts("both have ended");
}
