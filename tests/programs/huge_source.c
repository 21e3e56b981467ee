/* Passes a source of 40 MB between two numbered calls. */
#include "setup.h"

int main(void) {
    set_up(0);
    size_t length = 40000000;
    char *source = calloc(length + 1, 1);
    for (size_t i = 0; i < length; i++) source[i] = 'a' + i * i % 23;
    mark(0);
    REQUIRE(clCreateProgramWithSource(context, 1, (const char **)&source, NULL, NULL));
    mark(1);
}
