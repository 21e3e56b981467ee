/* A library that a driver and an application both bring along, as they do libstdc++. With -DUSER it is
 * instead the code that needs the library's function. */
#ifdef USER
int runtime_function(void);

int uses_runtime(void) {
    return runtime_function();
}
#else
int runtime_function(void) {
    return 0;
}
#endif
