/* Makes 5000 numbered calls, then one in which the mock driver may crash or hang. */
#include "setup.h"

int main(void) {
    signal(SIGINT, SIG_DFL);
    set_up(0);
    mark_many(5000);
    clFlush(queue);
}
