/* automata.h: split by any patterns with two look-ups for each character, and no branch.
 *
 *   text        a   b   _   _   c
 *   backward  <-3 <-4 <-7 <-5 <-4 <-0     a state says which parts of the patterns would succeed
 *   forward   0-> 9-> 8-> 5-> 5-> 8->     so this one never has to undo a choice
 *   flags       1   0   1   1   0         the low bits of its state: OPENS_WORD and DROPPED
 *
 *   backward[row of the character's class + state],  forward[state + backward state]
 *
 * workbench/tokenizer/patterns/automaton.py builds the tables. Each look-up waits for the one
 * before, so eight stretches of the text are read side by side. A stretch has to guess its first
 * state. But these automata soon forget where they started: a few characters of run-up nearly
 * always give the right state, and where they do not, the stretch is read again until the two agree.
 *
 * Gives `read_backward`, `read_forward` and `find_known_state`. */
#pragma once
#include "tokenizer/text/text.h"
#include "vector/lane_types.h"

#define STRETCHES 8
#define RUN_UP 3

typedef BUFFER(uint16_t) u16_buffer;

typedef struct {
    const uint16_t *backward;
    const uint32_t *forward;
    const uint32_t *rows, *keys; /* character i has the row rows[low half of keys[i]] */
    uint16_t *states;            /* backward, before each character */
    uint8_t *flags;
} automata_run;

enum { BACKWARD = -1, FORWARD = 1 };

HOT size_t next_state(automata_run run, int direction, size_t state, ptrdiff_t at) {
    if (direction == FORWARD) return run.forward[state + run.states[at]];
    return run.backward[state + run.rows[(uint16_t)run.keys[at]]];
}

HOT size_t take_step(automata_run run, int direction, size_t state, ptrdiff_t at) {
    state = next_state(run, direction, state, at);
    if (direction == FORWARD) run.flags[at] = state;
    else run.states[at] = state;
    return state;
}

/* Read STRETCHES * `length` characters, of which `first` is the first in this direction. */
HOT size_t read_stretches(automata_run run, int direction, size_t state, ptrdiff_t first,
                          ptrdiff_t length) {
    size_t states[STRETCHES] = {state}, guesses[STRETCHES];
    UNROLLED for (int k = 1; k < STRETCHES; k++) {
        UNROLLED for (int i = -RUN_UP; i < 0; i++)
            states[k] = next_state(run, direction, states[k], first + direction * (k * length + i));
        guesses[k] = states[k];
    }
    for (ptrdiff_t at = first; at != first + direction * length; at += direction) {
        UNROLLED for (int k = 0; k < STRETCHES; k++)
            states[k] = take_step(run, direction, states[k], at + direction * k * length);
    }
    state = states[0];
    UNROLLED for (int k = 1; k < STRETCHES; k++) {
        size_t guess = guesses[k];
        for (ptrdiff_t i = k * length; unlikely(state != guess) && i < (k + 1) * length; i++) {
            guess = next_state(run, direction, guess, first + direction * i);
            state = take_step(run, direction, state, first + direction * i);
        }
        if (state == guess) state = states[k];
    }
    return state;
}

/* The lengths are constants, so that one register addresses all the stretches. */
HOT size_t read_text(automata_run run, int direction, size_t state, size_t count) {
    ptrdiff_t at = direction == FORWARD ? 0 : count - 1;
    for (; count >= STRETCHES * 60; count -= STRETCHES * 60) {
        state = read_stretches(run, direction, state, at, 60);
        at += direction * STRETCHES * 60;
    }
    for (; count >= STRETCHES * 12; count -= STRETCHES * 12) {
        state = read_stretches(run, direction, state, at, 12);
        at += direction * STRETCHES * 12;
    }
    for (; count; count--) {
        state = take_step(run, direction, state, at);
        at += direction;
    }
    return state;
}

/* Fill `states`, given the one after the last character: 0 at the end of a text. */
__attribute__((noinline, unused)) static void read_backward(const automata_run *run, size_t state,
                                                            size_t count) {
    read_text(*run, BACKWARD, state, count);
}

/* Fill `flags`, given the state before the first character: 0 at the start of a text.
 * Returns the state after the last. */
__attribute__((noinline, unused)) static size_t read_forward(const automata_run *run, size_t state,
                                                             size_t count) {
    return read_text(*run, FORWARD, state, count);
}

/* The last place whose backward state is the same whatever follows the `count`
 * characters, or 0. The automaton is run from all its states at once, until they have merged. */
static inline size_t find_known_state(const automata_run *run, size_t all_states, size_t count,
                                      u32_buffer *scratch, size_t *state) {
    uint32_t *possible = reserve(scratch, 2 * all_states), *seen_at = possible + all_states;
    for (size_t i = 0; i < all_states; i++) possible[i] = i;
    memset(seen_at, 0, all_states * sizeof *seen_at);
    size_t left = all_states;
    for (size_t at = count - 1; count && at > 0; at--) {
        size_t distinct = 0;
        for (size_t i = 0; i < left; i++) {
            uint32_t next = next_state(*run, BACKWARD, possible[i], at);
            possible[distinct] = next;
            distinct += seen_at[next] != at;
            seen_at[next] = at;
        }
        left = distinct;
        *state = possible[0];
        if (left == 1) return at;
    }
    return 0;
}
