/* split.h: gives `flag_characters` and `find_words`: what a `splitter` makes of a whole text. */
#pragma once
#include "tokenizer/text/automata.h"
#include "tokenizer/text/backtrack.h"

/* Which ends of a span some text touches. Strip, Prepend and anchors act only there. */
enum { AT_START = 1, AT_END = 2 };

typedef struct {
    u32_buffer keys, possible_states;
    u16_buffer states;
    byte_buffer flags;
    backtrack_scratch backtracking;
} pattern_scratch;

static inline void release_patterns(pattern_scratch *scratch) {
    release(&scratch->keys);
    release(&scratch->possible_states);
    release(&scratch->states);
    release(&scratch->flags);
    release_backtracking(&scratch->backtracking);
}

static inline automata_run prepare_run(const split_automata *automata, pattern_scratch *scratch,
                                       const uint32_t *rows, const uint32_t *keys, size_t count) {
    return (automata_run){automata->backward, automata->forward, rows, keys,
                          reserve(&scratch->states, count + 1), reserve(&scratch->flags, count + 1)};
}

static inline size_t end_of_word(const uint8_t *flags, size_t start, size_t count) {
    size_t end = start + 1;
    while (end < count && !(flags[end] & OPENS_WORD)) end++;
    return end;
}

/* A byte for each character, and for the place after the last, whose low bits are its flags. */
__attribute__((noinline, unused)) static const uint8_t *
flag_characters(const splitter *s, pattern_scratch *scratch, const code_buffer *text, int edges) {
    size_t count = text->count;
    uint32_t *classes = reserve(&scratch->keys, count);
    for (size_t at = 0; at < count; at++) classes[at] = look_up(s->classes, text->items[at]);
    automata_run run = prepare_run(&s->automata, scratch, s->automata.class_rows, classes, count);
    if (s->steps_in_automata) {
        run.states[count] = edges & AT_END ? 0 : s->automata.middle_backward;
        read_backward(&run, run.states[count], count);
        read_forward(&run, edges & AT_START ? 0 : s->automata.middle_forward, count + 1);
        if (run.states[count]) run.flags[count] = 0;
    } else {
        memset(run.flags, 0, count + 1);
    }
    for (size_t i = s->steps_in_automata; i < s->steps_size; i++)
        for (size_t start = 0, end; start < count; start = end) {
            end = end_of_word(run.flags, start, count);
            if (run.flags[start] & DROPPED) continue;
            backtracker word = {s, &s->steps[i], &scratch->backtracking, text->items + start,
                                classes + start, .count = end - start, .next_review = 4096};
            split_by_backtracking(word, run.flags + start);
        }
    return run.flags;
}

/* The start and end of each word. With no steps, the whole text is one. */
static inline void find_words(const splitter *s, pattern_scratch *scratch, const code_buffer *text,
                              u32_buffer *words) {
    words->count = 0;
    if (!s->steps_size) {
        push(words, 0);
        push(words, text->count);
        return;
    }
    const uint8_t *flags = flag_characters(s, scratch, text, AT_START | AT_END);
    for (size_t start = 0, end; start < text->count; start = end) {
        end = end_of_word(flags, start, text->count);
        if (flags[start] & DROPPED) continue;
        push(words, start);
        push(words, end);
    }
}
