/* lab: allocation
 * Symbols die with their word, so one array serves every word of every call. It grows by
 * doubling, and neighbours in it need no links. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static const uint16_t (*merged)[256]; /* the token that two bytes make, or 0 */

void prepare(const uint16_t (*table)[256], size_t rows) {
    (void)rows;
    merged = table;
}

static const uint16_t *symbols_of(const uint8_t *word, size_t length) {
    static uint16_t *symbols;
    static size_t room;
    if (length > room) {
        room = 2 * length;
        symbols = realloc(symbols, room * sizeof *symbols);
        if (!symbols) abort();
    }
    for (size_t i = 0; i < length; i++) symbols[i] = word[i];
    return symbols;
}

size_t merge_words(const uint8_t *text, size_t count, uint16_t *ids) {
    size_t written = 0;
    for (size_t start = 0, end = 0; start < count; start = end + 1) {
        for (end = start; end < count && text[end] != ' ';) end++;
        size_t length = end - start;
        const uint16_t *symbols = symbols_of(text + start, length);
        for (size_t i = 0; i < length; i++) {
            uint16_t token = i + 1 < length ? merged[symbols[i]][symbols[i + 1]] : 0;
            ids[written++] = token ? token : symbols[i];
            if (token) i++;
        }
    }
    return written;
}
