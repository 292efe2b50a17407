/* lab: overlap
 * A walk cannot start a load before its last has ended, but another line's walk can. Sixteen
 * walks in step miss as often as before, and wait together. */
#include <stddef.h>
#include <stdint.h>

enum { LENGTH = 128, LANES = 16 };

static const uint32_t (*next)[16]; /* by state and symbol */

void prepare(const uint32_t (*table)[16], size_t rows) {
    (void)rows;
    next = table;
}

size_t walk_lines(const uint8_t (*lines)[LENGTH], size_t count, uint32_t *ends) {
    for (size_t first = 0; first < count; first += LANES) {
        size_t lanes = count - first < LANES ? count - first : LANES;
        uint32_t states[LANES] = {0};
        for (int i = 0; i < LENGTH; i++)
            for (size_t lane = 0; lane < lanes; lane++)
                states[lane] = next[states[lane]][lines[first + lane][i]];
        for (size_t lane = 0; lane < lanes; lane++) ends[first + lane] = states[lane];
    }
    return count;
}
