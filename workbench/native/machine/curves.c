/* curves.c: one kernel for each stall that the cost model prices. known.c has the chase. */
#include "probes/known.c"

/* A branch that follows a random pattern, again and again. A predictor learns a short pattern,
 * as it learns a replayed text, and can only guess at a long one. */
static uint8_t *outcomes;
static size_t period, pattern_position;

/* `length` is a power of two. Returns 0 if there is no memory. */
int set_pattern(size_t length, unsigned percent_taken) {
    free(outcomes);
    outcomes = malloc(length);
    if (!outcomes) return 0;
    for (size_t i = 0; i < length; i++) outcomes[i] = (next_random() >> 32) % 100 < percent_taken;
    period = length;
    pattern_position = 0;
    return 1;
}

void follow_pattern(uint64_t branches) {
    const uint8_t *taken = outcomes;
    size_t at = pattern_position, mask = period - 1;
    for (uint64_t i = 0; i < branches; i++, at++)
        if (taken[at & mask]) __asm__ volatile("nop"); /* which no conditional move can replace */
    pattern_position = at;
}

/* Allocate some blocks, write to each and free them all, as a call does with its temporaries. */
enum { MAX_ALIVE = 1000 };
static size_t block_bytes, alive;

void set_blocks(size_t bytes, size_t at_once) {
    block_bytes = bytes;
    alive = at_once < MAX_ALIVE ? at_once : MAX_ALIVE;
}

void churn(uint64_t blocks) {
    char *held[MAX_ALIVE];
    for (uint64_t done = 0; done < blocks; done += alive) {
        for (size_t i = 0; i < alive; i++) {
            held[i] = malloc(block_bytes);
            OPAQUE(held[i]);
            if (held[i]) *(volatile char *)held[i] = 1;
        }
        for (size_t i = 0; i < alive; i++) free(held[i]);
    }
}
