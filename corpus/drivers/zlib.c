/* Compresses text, sampled data and noise at several levels and strategies, and expands them again. */
#include "driver.h"
#include "zlib.h"

enum { UNIT = 16384, WORDS = 500, LONGEST_WORD = 12, GZIP = 16, PIECE = 3001 };

static void fill(unsigned char *data, size_t size) {
    static char words[WORDS][LONGEST_WORD];
    for (int word = 0; word < WORDS; word++)
        for (int letter = 1 + random_below(LONGEST_WORD - 2); letter >= 0; letter--)
            words[word][letter] = 'a' + random_below(1 + random_below(26));
    size_t at = 0;
    while (at < size * 3 / 4) {
        at += sprintf((char *)data + at, "%s", words[random_below(1 + random_below(WORDS))]);
        data[at++] = random_below(12) ? ' ' : '\n';
    }
    for (; at < size * 15 / 16; at++) data[at] = data[at - 1] + (random_below(8) ? 0 : random_below(5) - 2);
    for (; at < size; at++) data[at] = random_below(256);
}

static void round_trip(unsigned char *data, size_t size, int level, int window, int strategy) {
    unsigned char *packed = malloc(2 * size), *unpacked = malloc(size);
    z_stream in = {.next_in = data, .avail_in = size, .next_out = packed, .avail_out = 2 * size};
    REQUIRE(deflateInit2(&in, level, Z_DEFLATED, window, 8, strategy) == Z_OK);
    REQUIRE(deflate(&in, Z_FINISH) == Z_STREAM_END && deflateEnd(&in) == Z_OK);
    emit(packed, in.total_out);

    z_stream out = {.next_in = packed, .avail_in = in.total_out, .next_out = unpacked};
    int status = inflateInit2(&out, window);
    while (status == Z_OK) {
        out.avail_out = size - out.total_out < PIECE ? size - out.total_out : PIECE;
        status = inflate(&out, Z_NO_FLUSH);
    }
    REQUIRE(status == Z_STREAM_END && inflateEnd(&out) == Z_OK && !memcmp(data, unpacked, size));
    free(packed);
    free(unpacked);
}

int main(int argc, char **argv) {
    size_t size = (size_t)amount(argc, argv) * UNIT;
    unsigned char *data = malloc(size);
    fill(data, size);
    round_trip(data, size, 0, 15, Z_DEFAULT_STRATEGY);
    round_trip(data, size, 1, 15 + GZIP, Z_DEFAULT_STRATEGY);
    round_trip(data, size, 6, 15, Z_DEFAULT_STRATEGY);
    round_trip(data, size, 9, 13 + GZIP, Z_FILTERED);
    round_trip(data, size, 6, 15, Z_RLE);
    round_trip(data, size, 6, 15, Z_HUFFMAN_ONLY);
    for (size_t length = 0; length < 100; length++) {
        uLong sums[] = {adler32(1, data + length, length), crc32(0, data + length, length)};
        emit(sums, sizeof sums);
    }
}
