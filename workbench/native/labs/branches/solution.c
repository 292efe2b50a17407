/* lab: branches
 * Store every offset, and keep it only if it was a space's. The comparison is now a number to
 * add, so there is nothing to predict. */
#include <stddef.h>
#include <stdint.h>

size_t find_spaces(const uint8_t *text, size_t count, uint32_t *offsets) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        offsets[found] = i;
        found += text[i] == ' ';
    }
    return found;
}
