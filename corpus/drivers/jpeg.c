/* Takes the blocks of a picture through each forward DCT, quantizes them, and through each inverse one. */
#include <math.h>

#include "driver.h"

#define JPEG_INTERNALS
#include "jinclude.h"
#include "jpeglib.h"
#include "jdct.h"

enum { BLOCKS_A_UNIT = 64, LARGEST_SIDE = 16, LEVELS = MAXJSAMPLE + 1 };

static const inverse_DCT_method_ptr SCALED[] = {
    jpeg_idct_1x1,   jpeg_idct_2x2,   jpeg_idct_3x3,   jpeg_idct_4x4,   jpeg_idct_5x5,
    jpeg_idct_6x6,   jpeg_idct_7x7,   jpeg_idct_9x9,   jpeg_idct_10x10, jpeg_idct_11x11,
    jpeg_idct_12x12, jpeg_idct_13x13, jpeg_idct_14x14, jpeg_idct_15x15, jpeg_idct_16x16,
};

static struct jpeg_decompress_struct decoder;
static ISLOW_MULT_TYPE accurate_steps[DCTSIZE2];
static IFAST_MULT_TYPE fast_steps[DCTSIZE2];
static FLOAT_MULT_TYPE float_steps[DCTSIZE2];

/* The table that clamps samples, and the steps as each method wants them scaled. */
static void prepare(void) {
    static JSAMPLE clamp[5 * LEVELS + CENTERJSAMPLE];
    decoder.sample_range_limit = clamp + LEVELS;
    for (int level = 0; level < 2 * LEVELS + CENTERJSAMPLE; level++)
        decoder.sample_range_limit[level] = level < LEVELS ? level : MAXJSAMPLE;
    memcpy(clamp + 5 * LEVELS, clamp + LEVELS, CENTERJSAMPLE);
    for (int at = 0; at < DCTSIZE2; at++) {
        int row = at / DCTSIZE, column = at % DCTSIZE;
        double scale = (row ? M_SQRT2 * cos(row * M_PI / 16) : 1) * (column ? M_SQRT2 * cos(column * M_PI / 16) : 1);
        accurate_steps[at] = 6 + 4 * (row + column);
        fast_steps[at] = lrint(accurate_steps[at] * scale * (1 << IFAST_SCALE_BITS));
        float_steps[at] = accurate_steps[at] * scale;
    }
}

static void invert(inverse_DCT_method_ptr method, void *steps, JCOEFPTR coefficients) {
    JSAMPLE picture[LARGEST_SIDE][LARGEST_SIDE] = {0};
    JSAMPROW rows[LARGEST_SIDE];
    for (int row = 0; row < LARGEST_SIDE; row++) rows[row] = picture[row];
    method(&decoder, &(jpeg_component_info){.dct_table = steps}, coefficients, rows, 0);
    emit(picture, sizeof picture);
}

/* A slope with an edge across it, and grain. */
static void transform_block(int number) {
    DCTELEM accurate[DCTSIZE2], fast[DCTSIZE2];
    FAST_FLOAT floats[DCTSIZE2];
    int edge = random_below(24), slope = random_below(13) - 6, grain = 1 + random_below(40);
    for (int at = 0; at < DCTSIZE2; at++) {
        int row = at / DCTSIZE, column = at % DCTSIZE;
        floats[at] = fast[at] = accurate[at] = slope * row + (row + column > edge ? 40 : -60) + random_below(grain);
    }
    jpeg_fdct_islow(accurate);
    jpeg_fdct_ifast(fast);
    jpeg_fdct_float(floats);
    emit(accurate, sizeof accurate);
    emit(fast, sizeof fast);
    emit(floats, sizeof floats);

    JCOEF coefficients[DCTSIZE2];
    for (int at = 0; at < DCTSIZE2; at++) coefficients[at] = lrint(accurate[at] / (8.0 * accurate_steps[at]));
    invert(jpeg_idct_islow, accurate_steps, coefficients);
    invert(jpeg_idct_ifast, fast_steps, coefficients);
    invert(jpeg_idct_float, float_steps, coefficients);
    invert(SCALED[number % COUNT(SCALED)], accurate_steps, coefficients);
}

int main(int argc, char **argv) {
    prepare();
    for (int block = 0; block < amount(argc, argv) * BLOCKS_A_UNIT; block++) transform_block(block);
}
