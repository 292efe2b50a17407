/* lab: vectors
 * A normalizer's fast path: turn A to Z into a to z, and copy every other byte. The labs are
 * compiled with the vectorizer off, so what is done in vectors is what you wrote in vectors. */
#include <stddef.h>
#include <stdint.h>

size_t lowercase(const uint8_t *text, size_t count, uint8_t *out) {
    for (size_t i = 0; i < count; i++) {
        uint8_t is_capital = (uint8_t)(text[i] - 'A') < 26;
        out[i] = text[i] | is_capital << 5;
    }
    return count;
}
