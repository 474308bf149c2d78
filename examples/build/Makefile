# fugato compiles the kernels and declares them. The usual compiler does the rest.
CC = aarch64-linux-gnu-gcc
FUGATO ?= fugato
CORE ?= cortex-a55

demo: main.c kernels.s kernels.h
	$(CC) -O2 -mcpu=$(CORE) -static main.c kernels.s -o $@

# A pattern rule makes both of its targets in one run.
%.s %.h: %.c
	$(FUGATO) compile $< --target $(CORE) -o $*.s --header $*.h

.PHONY: clean
clean:
	rm -f demo kernels.s kernels.h
