/* Makes as many numbered calls as its argument says. */
#include "setup.h"

int main(int argc, char **argv) {
    set_up(0);
    mark_many(atoi(argv[1]));
    puts("done");
}
