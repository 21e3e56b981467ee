CFLAGS ?= -g -Wall -Wextra
LDLIBS ?= -lOpenCL -lm

reproduce: main.c support.c compare.c numbers.c support.h
	$(CC) $(CPPFLAGS) $(CFLAGS) main.c support.c compare.c numbers.c -o $@ $(LDFLAGS) $(LDLIBS)

run: reproduce
	./reproduce

clean:
	rm -f reproduce

.PHONY: run clean
