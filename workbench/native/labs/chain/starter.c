/* lab: chain
 * Hash a document, as the key of a cache of encodings. The hash is a polynomial in M, modulo
 * 2^64, with the bytes as its coefficients. Write that one number, and return 1. */
#include <stddef.h>
#include <stdint.h>

static const uint64_t M = 0x9E3779B97F4A7C15;

size_t hash_text(const uint8_t *text, size_t count, uint64_t *out) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) hash = hash * M + text[i];
    out[0] = hash;
    return 1;
}
