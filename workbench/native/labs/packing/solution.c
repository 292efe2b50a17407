/* lab: packing
 * The loop reads two fields, and 16 bits hold each of their values. At 10 bytes a state, the
 * automaton takes 24 KB and fits in L1. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint16_t next[4];
    uint16_t token;
} state;

static state states[2400];

void prepare(const uint64_t (*table)[5], size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        for (int class = 0; class < 4; class++) states[row].next[class] = table[row][class];
        states[row].token = table[row][4];
    }
}

size_t match(const uint8_t *classes, size_t count, uint16_t *tokens) {
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        at = states[at].next[classes[i]];
        tokens[i] = states[at].token;
    }
    return count;
}
