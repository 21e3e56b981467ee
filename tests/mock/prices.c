/* The mock driver's time, and what its work costs. driver.c lists the prices. */
#include "mock.h"

#include "clock.h"
#include <sched.h>
#include <time.h>

struct prices prices;
int is_clock_virtual, queries_block;

cl_ulong host_time(void) {
    if (is_clock_virtual) return mock_clock_now();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

void wait_until(cl_ulong time) {
    for (cl_ulong now; (now = host_time()) < time;)
        if (is_clock_virtual) mock_clock_sleep(time - now);
}

void pay(cl_ulong nanoseconds) {
    if (nanoseconds) wait_until(host_time() + nanoseconds);
}

void await_news(void) {
    is_clock_virtual ? mock_clock_block(&prices) : (void)sched_yield();
}

void announce_news(void) {
    if (is_clock_virtual) mock_clock_wake(&prices);
}

static void set(const char *list) {
    static const struct { const char *name; cl_ulong *price; } names[] = {
        {"enqueue", &prices.enqueue}, {"event", &prices.event}, {"timed", &prices.timed},
        {"query", &prices.query},     {"early-query", &prices.early_query},
        {"start", &prices.start},     {"gap", &prices.gap},     {"wait", &prices.wait},
        {"build", &prices.build},     {"buffer", &prices.buffer}, {"profiled", &prices.profiled},
    };
    char name[32];
    unsigned long value;
    for (int length; sscanf(list, "%31[^=]=%lu%n", name, &value, &length) == 2; list += length + !!list[length]) {
        size_t i = 0;
        while (strcmp(names[i].name, name))
            if (++i == sizeof names / sizeof *names) fprintf(stderr, "mock: no price is called %s\n", name), abort();
        *names[i].price = value;
    }
    if (*list) fprintf(stderr, "mock: %s is no NAME=NANOSECONDS\n", list), abort();
}

void set_prices(void) {
    is_clock_virtual = mock_clock_now && mock_clock_now();
    queries_block = has_fault("rusticl");
    set("start=200");
    if (is_clock_virtual) set("enqueue=100,query=20,early-query=20,wait=100");
    if (has_fault("slow-queries")) set("query=5000,early-query=5000");
    if (has_fault("costly")) set("build=50000000,buffer=2000000,start=500000,gap=100000");
    if (has_fault("gpu-prices")) set("enqueue=6000,event=1500,profiled=5500,query=300,early-query=1500,start=3000,wait=2000");
    if (getenv("MOCK_PRICES")) set(getenv("MOCK_PRICES"));
}
