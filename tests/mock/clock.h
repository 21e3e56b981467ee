/* What the virtual clock offers to the mock driver and to test programs. Each function is null unless
 * the clock is preloaded. */
#include <stdint.h>

#define CLOCK_FUNCTION __attribute__((weak, visibility("default")))

/* CLOCK_MONOTONIC in nanoseconds, at no cost. Zero in a process that keeps the real time. */
CLOCK_FUNCTION uint64_t mock_clock_now(void);
CLOCK_FUNCTION void mock_clock_sleep(uint64_t nanoseconds);
/* Lets the other threads run until one of them wakes this address. It may return early. */
CLOCK_FUNCTION void mock_clock_block(const void *on);
CLOCK_FUNCTION void mock_clock_wake(const void *on);
