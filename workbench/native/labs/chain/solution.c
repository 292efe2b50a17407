/* lab: chain
 * Every fourth byte belongs to a polynomial of its own, in M^4. The four chains do not wait for
 * each other, so the multiplier starts one product in every cycle. */
#include <stddef.h>
#include <stdint.h>

static const uint64_t M = 0x9E3779B97F4A7C15;

size_t hash_text(const uint8_t *text, size_t count, uint64_t *out) {
    const uint64_t M4 = M * M * M * M;
    uint64_t a = 0, b = 0, c = 0, d = 0;
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        a = a * M4 + text[i];
        b = b * M4 + text[i + 1];
        c = c * M4 + text[i + 2];
        d = d * M4 + text[i + 3];
    }
    uint64_t hash = ((a * M + b) * M + c) * M + d;
    for (; i < count; i++) hash = hash * M + text[i];
    out[0] = hash;
    return 1;
}
