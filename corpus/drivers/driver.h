/* What the drivers share. Each makes its own input, and writes every result to standard output.
 * Its one argument says how much work to do, in units of its own. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static inline void fail(const char *condition, int line) {
    fprintf(stderr, "line %d of the driver: `%s` is false\n", line, condition);
    exit(1);
}

static inline int amount(int argc, char **argv) {
    REQUIRE(argc == 2);
    return atoi(argv[1]);
}

static inline uint32_t random_below(uint32_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((state >> 32) * limit >> 32);
}

static inline void emit(const void *bytes, size_t count) {
    REQUIRE(fwrite(bytes, 1, count, stdout) == count);
}
