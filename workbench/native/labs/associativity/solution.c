/* lab: associativity
 * Rows that are 4,096 bytes apart put a whole column in one set of L1, which has 8 ways. With one
 * line of padding in each row, a column spreads over 32 sets. */
#include <stddef.h>
#include <stdint.h>

enum { LANGUAGES = 32, CHARACTERS = 1024 };

static uint32_t counts[LANGUAGES][CHARACTERS + 16];

void prepare(const uint32_t (*table)[CHARACTERS], size_t rows) {
    for (size_t language = 0; language < rows; language++)
        for (int c = 0; c < CHARACTERS; c++) counts[language][c] = table[language][c];
}

size_t total_counts(const uint16_t *text, size_t count, uint32_t *totals) {
    for (size_t i = 0; i < count; i++) {
        uint32_t total = 0;
#pragma GCC unroll 32
        for (int language = 0; language < LANGUAGES; language++) total += counts[language][text[i]];
        totals[i] = total;
    }
    return count;
}
