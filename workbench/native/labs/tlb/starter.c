/* lab: tlb
 * Merge a stream of tokens (1 to 4095) from the left. Each merges with the result so far, or if
 * no merge has that pair, starts anew. Write each result. There are 8,190 merges. */
#include <stddef.h>
#include <stdint.h>

enum { TOKENS = 4096 };

static uint16_t merged[TOKENS][TOKENS]; /* or 0 */

/* A row has the left token, the right one, and the token that they make. */
void prepare(const uint16_t (*merges)[3], size_t rows) {
    for (size_t row = 0; row < rows; row++) merged[merges[row][0]][merges[row][1]] = merges[row][2];
}

size_t merge_stream(const uint16_t *tokens, size_t count, uint16_t *ids) {
    uint16_t left = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t made = merged[left][tokens[i]];
        left = made ? made : tokens[i];
        ids[i] = left;
    }
    return count;
}
