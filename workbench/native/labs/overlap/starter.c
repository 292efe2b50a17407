/* lab: overlap
 * Walk a 16 MB automaton over each line of 128 symbols (0 to 15), from state 0, and write the
 * state in which the line ends. */
#include <stddef.h>
#include <stdint.h>

enum { LENGTH = 128 };

static const uint32_t (*next)[16]; /* by state and symbol */

void prepare(const uint32_t (*table)[16], size_t rows) {
    (void)rows;
    next = table;
}

size_t walk_lines(const uint8_t (*lines)[LENGTH], size_t count, uint32_t *ends) {
    for (size_t line = 0; line < count; line++) {
        uint32_t state = 0;
        for (int i = 0; i < LENGTH; i++) state = next[state][lines[line][i]];
        ends[line] = state;
    }
    return count;
}
