/* offsets.h: gives `text_offsets`: where in the text each token came from. Needs fast.c. */
#pragma once
#include "tokenizer/symbols/library.h"

/* Goes through a word's bytes, token by token. */
typedef struct {
    const uint8_t *word;
    size_t at, next_character;
} cursor;

/* The token from the cursor to byte `end`. One that holds part of a character covers it all. */
static inline void token_offsets(offset_writer *writer, const code_buffer *marked, cursor *c,
                                 uint32_t id, size_t end) {
    size_t first = c->next_character - is_continuation(c->word[c->at]), leading = 0, trailing = 0;
    while (c->at + leading < end && c->word[c->at + leading] == ' ') leading++;
    while (c->at + trailing < end && c->word[end - 1 - trailing] == ' ') trailing++;
    for (; c->at < end; c->at++) c->next_character += !is_continuation(c->word[c->at]);
    push(writer->work->ids, id);
    add_offsets(writer, marked, first, c->next_character, leading, trailing);
}

static inline void word_offsets(offset_writer *writer, const code_buffer *marked, size_t start,
                                size_t end) {
    const bpe_model *model = writer->work->tables->model;
    family_scratch *family = &writer->work->family;
    uint8_t *word = reserve(&family->bytes, 4 * (end - start));
    size_t size = 0;
    for (size_t at = start; at < end; at++) size += write_utf8(word + size, marked->items[at]);
    cursor c = {word, 0, start};
    uint32_t whole = whole_token(model, word, size);
    if (whole != NO_TOKEN) {
        token_offsets(writer, marked, &c, whole, size);
        return;
    }

    family->atom_starts.count = 0;
    for (atom_reader atoms = atoms_of(model, word, size); next_atom(&atoms);)
        push(&family->atom_starts, atoms.start);
    push(&family->atom_starts, size);
    const part *parts = merge_linked(model, &family->merge, word, size);
    for (uint32_t at = parts[0].next; parts[at].id != SENTINEL; at = parts[at].next)
        token_offsets(writer, marked, &c, parts[at].id,
                      family->atom_starts.items[parts[at].next - 1]);
}

static void text_offsets(void *self, const code_buffer *marked) {
    workspace *work = ((offset_writer *)self)->work;
    u32_buffer *words = &work->normalizer.matches;
    split_words(work->tables->model, &work->tables->symbols, &work->family.split, marked, words);
    for (size_t i = 0; i < words->count; i += 2)
        word_offsets(self, marked, words->items[i], words->items[i + 1]);
}
