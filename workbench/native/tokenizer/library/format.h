/* format.h: rows of ids as lines of decimal text, for `workbench encode`.
 *
 * Needs: nothing.
 * Gives: `format_rows`. */
#pragma once
#include <stdint.h>
#include <string.h>

/* Ids are below 10^8. All eight digits are computed at once, in the bytes of one word, and the
 * leading zeros are shifted out, so that no branch depends on a number's length. */
static inline char *write_number(char *out, uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    uint64_t digits = tens | (twos - 10 * tens) << 8;
    int zeros = __builtin_ctzll(digits | 1ull << 56) / 8;
    digits = (digits | 0x3030303030303030) >> 8 * zeros;
    memcpy(out, &digits, 8);
    return out + 8 - zeros;
}

static inline char *write_string(char *out, const char *string) {
    size_t length = 0;
    for (; string[length]; length++) out[length] = string[length];
    return out + length;
}

/* `out` needs nine bytes an id, and `before` and `after` for each row. Returns the size used. */
static size_t format_rows(const uint32_t *ids, const int64_t *offsets, size_t rows,
                          const char *before, char between, const char *after, char *out) {
    char *start = out;
    for (size_t row = 0; row < rows; row++) {
        out = write_string(out, before);
        for (int64_t i = offsets[row]; i < offsets[row + 1]; i++) {
            out = write_number(out, ids[i]);
            *out = between;
            out++;
        }
        if (offsets[row] < offsets[row + 1]) out--; /* take back the last separator */
        out = write_string(out, after);
    }
    return out - start;
}
