/* lab: associativity
 * A trainer has counted each character (0 to 1023) in each of 32 languages. For each character
 * of a text, write its total over the languages. The text is nearly all ASCII. */
#include <stddef.h>
#include <stdint.h>

enum { LANGUAGES = 32, CHARACTERS = 1024 };

static uint32_t counts[LANGUAGES][CHARACTERS];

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
