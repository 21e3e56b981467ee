/* Prints its arguments and then its environment, each ended by NUL, and makes one call. */
#include "setup.h"

int main(int argc, char **argv, char **environment) {
    for (int i = 1; i < argc; i++) printf("%s%c", argv[i], 0);
    printf("--%c", 0);
    while (*environment) printf("%s%c", *environment++, 0);
    for (int i = 1; i < argc; i++) memset(argv[i], '?', strlen(argv[i]));
    OK(clGetPlatformIDs(1, &platform, NULL));
}
