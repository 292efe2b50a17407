/* lab: vectors
 * The same arithmetic on 16 bytes at once. A comparison of vectors gives 0xFF in each lane where
 * it holds, which masks the bit to set. This compiles to SSE on x86-64 and to Neon on Arm. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t bytes __attribute__((vector_size(16)));

size_t lowercase(const uint8_t *text, size_t count, uint8_t *out) {
    size_t whole = count - count % sizeof(bytes);
    for (size_t i = 0; i < whole; i += sizeof(bytes)) {
        bytes some;
        memcpy(&some, text + i, sizeof some); /* one load, at any alignment */
        bytes is_capital = (bytes)(some - 'A' < 26);
        some |= is_capital & 32;
        memcpy(out + i, &some, sizeof some);
    }
    for (size_t i = whole; i < count; i++) {
        uint8_t is_capital = (uint8_t)(text[i] - 'A') < 26;
        out[i] = text[i] | is_capital << 5;
    }
    return count;
}
