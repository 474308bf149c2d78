/* Encodes and decodes a voice and a chord in each of Opus's modes, and loses a packet now and then. */
#include <math.h>

#include "driver.h"
#include "opus.h"

enum { FRAMES_A_UNIT = 4, LONGEST_FRAME = 960, LARGEST_PACKET = 1500 };

struct mode {
    int rate, channels, application, signal, bits_a_second, complexity;
};

static const struct mode MODES[] = {
    {48000, 2, OPUS_APPLICATION_AUDIO, OPUS_SIGNAL_MUSIC, 96000, 10},
    {48000, 1, OPUS_APPLICATION_VOIP, OPUS_SIGNAL_VOICE, 32000, 5},
    {16000, 2, OPUS_APPLICATION_VOIP, OPUS_SIGNAL_VOICE, 24000, 10},
    {8000, 1, OPUS_APPLICATION_VOIP, OPUS_SIGNAL_VOICE, 8000, 0},
    {24000, 1, OPUS_APPLICATION_RESTRICTED_LOWDELAY, OPUS_SIGNAL_MUSIC, 40000, 3},
};

/* Harmonics of a wavering pitch, struck again three times a second, over noise. */
static opus_int16 sample(double time, int channel) {
    double phase = 2 * M_PI * (140 + 35 * channel) * time + 3 * sin(9 * time), sum = 0;
    for (int harmonic = 1; harmonic <= 6; harmonic++) sum += sin(harmonic * phase) / harmonic;
    return 9000 * sum * exp(-8 * fmod(time, 1.0 / 3)) + random_below(600) - 300;
}

static void transcode(struct mode mode, int frames) {
    OpusEncoder *encoder = opus_encoder_create(mode.rate, mode.channels, mode.application, NULL);
    OpusDecoder *decoder = opus_decoder_create(mode.rate, mode.channels, NULL);
    REQUIRE(encoder && decoder);
    opus_encoder_ctl(encoder, OPUS_SET_SIGNAL(mode.signal));
    opus_encoder_ctl(encoder, OPUS_SET_BITRATE(mode.bits_a_second));
    opus_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(mode.complexity));
    int length = mode.rate / 50;
    for (int frame = 0; frame < frames; frame++) {
        opus_int16 sound[2 * LONGEST_FRAME];
        unsigned char packet[LARGEST_PACKET];
        for (int at = 0; at < length * mode.channels; at++)
            sound[at] = sample((double)(frame * length + at / mode.channels) / mode.rate, at % mode.channels);
        int size = opus_encode(encoder, sound, length, packet, sizeof packet);
        REQUIRE(size > 0);
        emit(packet, size);
        int is_lost = frame % 16 == 15;
        REQUIRE(opus_decode(decoder, is_lost ? NULL : packet, size, sound, length, 0) == length);
        emit(sound, length * mode.channels * sizeof *sound);
    }
    opus_encoder_destroy(encoder);
    opus_decoder_destroy(decoder);
}

int main(int argc, char **argv) {
    for (int mode = 0; mode < COUNT(MODES); mode++) transcode(MODES[mode], amount(argc, argv) * FRAMES_A_UNIT);
}
