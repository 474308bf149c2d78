/* Makes keys, shares a secret, and opens a damaged ciphertext, all from seeded bytes. */
#include "driver.h"
#include "kem.h"
#include "randombytes.h"

int randombytes(uint8_t *bytes, size_t count) {
    while (count--) *bytes++ = random_below(256);
    return 0;
}

int main(int argc, char **argv) {
    for (int round = 0; round < amount(argc, argv); round++) {
        struct {
            uint8_t public[KYBER_PUBLICKEYBYTES], secret[KYBER_SECRETKEYBYTES], cipher[KYBER_CIPHERTEXTBYTES];
            uint8_t sent[KYBER_SSBYTES], received[KYBER_SSBYTES], rejected[KYBER_SSBYTES];
        } exchange;
        crypto_kem_keypair(exchange.public, exchange.secret);
        crypto_kem_enc(exchange.cipher, exchange.sent, exchange.public);
        crypto_kem_dec(exchange.received, exchange.cipher, exchange.secret);
        REQUIRE(!memcmp(exchange.sent, exchange.received, KYBER_SSBYTES));
        exchange.cipher[random_below(KYBER_CIPHERTEXTBYTES)] ^= 1;
        crypto_kem_dec(exchange.rejected, exchange.cipher, exchange.secret);
        emit(&exchange, sizeof exchange);
    }
}
