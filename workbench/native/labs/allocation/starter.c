/* lab: allocation
 * One round of BPE. In each word, from left to right, two bytes that make a token become that
 * token, and any other byte is its own id. Spaces give no id. A word can be of any length. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static const uint16_t (*merged)[256]; /* the token that two bytes make, or 0 */

void prepare(const uint16_t (*table)[256], size_t rows) {
    (void)rows;
    merged = table;
}

typedef struct symbol {
    uint16_t id;
    struct symbol *next;
} symbol;

static symbol *symbols_of(const uint8_t *word, size_t length) {
    symbol *first = NULL;
    for (size_t i = length; i > 0; i--) {
        symbol *made = malloc(sizeof *made);
        if (!made) abort();
        *made = (symbol){word[i - 1], first};
        first = made;
    }
    return first;
}

size_t merge_words(const uint8_t *text, size_t count, uint16_t *ids) {
    size_t written = 0;
    for (size_t start = 0, end = 0; start < count; start = end + 1) {
        for (end = start; end < count && text[end] != ' ';) end++;
        symbol *left = symbols_of(text + start, end - start);
        while (left) {
            symbol *right = left->next;
            if (right && merged[left->id][right->id]) {
                *left = (symbol){merged[left->id][right->id], right->next};
                free(right);
            }
            ids[written++] = left->id;
            symbol *done = left;
            left = left->next;
            free(done);
        }
    }
    return written;
}
