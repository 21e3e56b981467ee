/* Makes 5000 numbered calls, then one in which the mock driver may crash or hang. */
#include "setup.h"

int main(void) {
    set_up(0);
    mark_many(5000);
    clFlush(queue);
}
