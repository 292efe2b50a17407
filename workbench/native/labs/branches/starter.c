/* lab: branches
 * A pre-tokenizer's first step: write the offset of each space, and return how many there are.
 * `offsets` has room for `count` of them. */
#include <stddef.h>
#include <stdint.h>

size_t find_spaces(const uint8_t *text, size_t count, uint32_t *offsets) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (text[i] == ' ') {
            offsets[found] = i;
            found++;
        }
    }
    return found;
}
