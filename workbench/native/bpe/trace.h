/* trace.h: where in the text each of `fast`'s tokens came from. */
#pragma once
#include "tokenizer/symbols/library.h"

/* Goes through a word's bytes, token by token. */
typedef struct {
    const uint8_t *word;
    size_t at, next_character;
} cursor;

/* The token from the cursor to byte `end`. One that holds part of a character covers it all. */
static inline void trace_bytes(tracer *t, const codes *marked, cursor *c, uint32_t id, size_t end) {
    size_t first = c->next_character - is_continuation(c->word[c->at]), leading = 0, trailing = 0;
    while (c->at + leading < end && c->word[c->at + leading] == ' ') leading++;
    while (c->at + trailing < end && c->word[end - 1 - trailing] == ' ') trailing++;
    for (; c->at < end; c->at++) c->next_character += !is_continuation(c->word[c->at]);
    push(t->work->ids, id);
    trace_token(t, marked, first, c->next_character, leading, trailing);
}

static inline void trace_word(tracer *t, const codes *marked, size_t start, size_t end) {
    const bpe_model *model = t->work->tables->model;
    family_scratch *own = &t->work->own;
    uint8_t *word = reserve(&own->bytes, 4 * (end - start));
    size_t size = 0;
    for (size_t at = start; at < end; at++) size += write_utf8(word + size, marked->items[at]);
    cursor c = {word, 0, start};
    uint32_t whole = whole_token(model, word, size);
    if (whole != NO_TOKEN) return trace_bytes(t, marked, &c, whole, size);

    own->atom_starts.count = 0;
    for (atom_reader atoms = atoms_of(model, word, size); next_atom(&atoms);)
        push(&own->atom_starts, atoms.start);
    push(&own->atom_starts, size);
    const part *parts = merge_linked(model, &own->merge, word, size);
    for (uint32_t at = parts[0].next; parts[at].id != WALL; at = parts[at].next)
        trace_bytes(t, marked, &c, parts[at].id, own->atom_starts.items[parts[at].next - 1]);
}

static void trace_marked(void *self, const codes *marked) {
    workspace *work = ((tracer *)self)->work;
    u32_buffer *words = &work->normalizer.spans;
    split_words(work->tables->model, &work->tables->symbols, &work->own.split, marked, words);
    for (size_t i = 0; i < words->count; i += 2)
        trace_word(self, marked, words->items[i], words->items[i + 1]);
}
