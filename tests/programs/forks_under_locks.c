/* Forks while another thread holds a lock: first one that a fork handler wants, as that thread
 * makes its first call, and then the dynamic linker's, which the child inherits locked. */
#include "setup.h"

#include <link.h>
#include <semaphore.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t holding;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static int linger(struct dl_phdr_info *module, size_t size, void *unused) {
    sem_post(&holding);
    usleep(50000);
    return 1;
}

static void *hold_locks(void *unused) {
    lock();
    linger(NULL, 0, NULL);
    mark(0);
    unlock();
    dl_iterate_phdr(linger, NULL);
    return NULL;
}

int main(void) {
    pthread_atfork(lock, unlock, unlock);
    set_up(0);
    sem_init(&holding, 0, 0);
    pthread_create(&(pthread_t){0}, NULL, hold_locks, NULL);
    for (int round = 0; round < 2; round++) {
        int status;
        alarm(20);
        sem_wait(&holding);
        if (fork() == 0) {
            if (round == 1) mark(1);
            _exit(0);
        }
        REQUIRE(wait(&status) > 0 && status == 0);
    }
}
