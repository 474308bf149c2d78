/* Calls rav1e's Neon kernels on seeded pictures, at each block size, and writes a hash of what each leaves.
 * A kernel that no family matches is not called: most of those are helpers with conventions of their own. */
#include <fnmatch.h>

#include "driver.h"

enum { STRIDE = 512, ROWS = 96, BYTES = STRIDE * ROWS, MARGIN = 8 * STRIDE + 64, MOST_ARGUMENTS = 10 };

/* `cargo xtask corpus` writes this table. */
extern const struct {
    const char *name;
    void (*code)(void);
} exported[];

/* A kernel belongs to the first family that matches it. It is called with each of `arguments`, on square
 * blocks from `least` to `most` pixels a side. An argument is a number or a letter:
 *   d output, p and q pixels, t and u 16-bit numbers, c coefficients, k a mask, f scale factors,
 *   s the stride, n the side, e and l the last index of an edge and of the coefficients, m the greatest pixel.
 * A first `=` says that there is a result. */
static const struct family {
    const char *pattern;
    int least, most;
    const char *arguments[4];
} FAMILIES[] = {
    {"sa*[0-9]x[0-9]*", 1, 1, {"= p 256 q 256 m"}},
    {"weighted_sse_*", 1, 1, {"= p 256 q 256 f 128"}},
    {"cdef_dist_kernel_*", 1, 1, {"p s q s d"}},
    {"cdef_find_dir_*", 1, 1, {"= p s d m"}},
    {"cdef_padding*", 8, 8, {"d p s q q q n 15"}},
    {"cdef_filter*", 4, 8, {"d s t 4 2 3 5 n 15 m", "d s t 4 0 1 5 n 0 m", "d s t 0 2 6 5 n 3 m"}},
    {"inv_txfm_add_*", 1, 1, {"d s c 0 m", "d s c l m"}},
    {"put_*", 4, 32, {"d s p s n n 0 0 m", "d s p s n n 5 0 m", "d s p s n n 0 9 m", "d s p s n n 3 11 m"}},
    {"prep_*", 4, 32, {"d p s n n 0 0 m", "d p s n n 5 0 m", "d p s n n 0 9 m", "d p s n n 3 11 m"}},
    {"avg_*", 4, 64, {"d s t u n n m"}},
    {"w_avg_*", 4, 64, {"d s t u n n 5 m"}},
    {"mask_*", 4, 64, {"d s t u n n k m"}},
    {"w_mask_*", 4, 64, {"d s t u n n c 1 m"}},
    {"blend_*", 4, 32, {"d s p n n k"}},
    {"emu_edge_*", 8, 64, {"n n 40 40 -3 -2 d s p s"}},
    {"ipred_cfl_ac_*", 4, 16, {"d p s 0 0 n n"}},
    {"ipred_cfl_*", 4, 32, {"d s p n n t 7 m"}},
    {"ipred_filter_*", 4, 32, {"d s p n n 2 n n m"}},
    {"ipred_z1_filter_edge_*", 8, 64, {"d n p n 1", "d n p n 3"}},
    {"ipred_z[13]_fill1_*", 4, 64, {"d s p n n 40 e"}},
    {"ipred_z[13]_fill2_*", 4, 8, {"d s p n n 40 e"}},
    {"ipred_z2_fill*", 4, 8, {"d s p q n n 40 102"}},
    {"ipred_reverse_*", 16, 64, {"d p n"}},
    {"ipred_pixel_set_*", 16, 64, {"d 77 n"}},
    {"ipred_[dhpsv]*", 4, 64, {"d s p n n 0 n n m"}},
    {"pal_pred_*", 4, 64, {"d s t k n n"}},
};

static struct {
    _Alignas(64) uint8_t output[BYTES];
    uint8_t coefficients[BYTES / 4];
} written, unwritten;
static _Alignas(64) uint8_t narrow[2 * BYTES], mask[BYTES];
static _Alignas(64) uint16_t wide[BYTES];
static uint32_t factors[BYTES / 4];

static void fill(void) {
    for (int at = 0; at < COUNT(narrow); at++) narrow[at] = random_below(256);
    for (int at = 0; at < BYTES; at++) wide[at] = random_below(1024), mask[at] = random_below(8);
    for (int at = 0; at < COUNT(factors); at++) factors[at] = 200 + random_below(100);
    memcpy(&unwritten, wide, sizeof unwritten);
}

/* A transform has its size in its name, and at most 32 coefficients each way. */
static int last_coefficient(const char *name) {
    int width, height;
    REQUIRE(sscanf(name, "rav1e_%*[^0-9]%dx%d", &width, &height) == 2);
    return (width < 32 ? width : 32) * (height < 32 ? height : 32) - 1;
}

static intptr_t argument(const char *word, const char *name, int side) {
    int is_wide = strstr(name, "16bpc") || strstr(name, "hbd");
    uint8_t *pixels = is_wide ? (uint8_t *)wide : narrow;
    switch (*word) {
    case 'd': return (intptr_t)(written.output + MARGIN);
    case 'p': return (intptr_t)(pixels + MARGIN);
    case 'q': return (intptr_t)(pixels + BYTES);
    case 't': return (intptr_t)(wide + MARGIN);
    case 'u': return (intptr_t)(wide + 3 * MARGIN);
    case 'c': return (intptr_t)written.coefficients;
    case 'k': return (intptr_t)mask;
    case 'f': return (intptr_t)factors;
    case 's': return STRIDE;
    case 'n': return side;
    case 'e': return 2 * side - 1;
    case 'l': return last_coefficient(name);
    case 'm': return is_wide ? 1023 : 255;
    default: return atoi(word);
    }
}

/* Every argument of these kernels takes one register or one word of the stack. */
typedef uint32_t kernel(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);

static void call(const char *name, kernel *code, const char *words, int side, int must_hash) {
    char copy[64];
    intptr_t a[MOST_ARGUMENTS] = {0}, *next = a;
    for (char *word = strtok(strcpy(copy, words), "= "); word; word = strtok(NULL, " "))
        *next++ = argument(word, name, side);
    uint32_t result = code(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
    uint64_t hash = *words == '=' ? result : 0;
    if (must_hash) {
        for (size_t at = 0; at < sizeof written; at++) hash = (hash ^ ((uint8_t *)&written)[at]) * 1099511628211u;
        written = unwritten;
    }
    emit(&hash, sizeof hash);
}

static void exercise(const char *name, kernel *code, int must_hash) {
    const struct family *family = FAMILIES, *end = FAMILIES + COUNT(FAMILIES);
    while (family < end && fnmatch(family->pattern, name + strlen("rav1e_"), 0)) family++;
    if (family == end) return;
    for (int side = family->least; side <= family->most; side *= 2)
        for (int way = 0; way < COUNT(family->arguments) && family->arguments[way]; way++)
            call(name, code, family->arguments[way], side, must_hash);
}

/* The first round is the one that is traced, and hashing would be most of its trace. */
int main(int argc, char **argv) {
    for (int round = 0; round < amount(argc, argv); round++) {
        fill();
        written = unwritten;
        for (int at = 0; exported[at].name; at++) exercise(exported[at].name, (kernel *)exported[at].code, round > 0);
    }
}
