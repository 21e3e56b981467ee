/* Eight threads mark 0, 1, 2 and so on as fast as they can, which one writer cannot compress.
 *
 *     crowds_the_writer MARKS [kill]
 */
#include "setup.h"

static void *work(void *count) {
    mark_many(*(int *)count);
    return NULL;
}

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    pthread_t threads[8];
    set_up(0);
    for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, work, &count);
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
    if (argc > 2) raise(SIGKILL);
}
