/* Makes calls from a thread's destructor, an exit handler, a destructor, and as stdio closes. */
#include "setup.h"

static pthread_key_t key;

static void on_thread_end(void *round) {
    mark(round == &key);
    if (round != &key) pthread_setspecific(key, &key);
}

static void *work(void *unused) {
    OK(clFinish(queue));
    pthread_setspecific(key, "first");
    return NULL;
}

static void on_exit_handler(void) {
    mark(2);
}

__attribute__((destructor)) static void on_unload(void) {
    mark(3);
}

/* exit flushes streams after every handler has run, the tracer's too. */
static ssize_t on_last_flush(void *cookie, const char *bytes, size_t length) {
    mark(4);
    mark(5);
    return length;
}

int main(void) {
    atexit(on_exit_handler);
    set_up(0);
    pthread_key_create(&key, on_thread_end);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = on_last_flush}));
}
