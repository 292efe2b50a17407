/* lab: packing
 * Run an automaton of 2,400 states over classes of characters (0 to 3), from state 0, and
 * write down the token of each state that it enters. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char is_final;
    size_t next[4];
    char name[50]; /* for error messages */
    double score;
    char is_special;
    long token;
} state;

static state states[2400];

/* A row has the four next states, then the token. */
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
