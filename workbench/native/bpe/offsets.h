/* offsets.h: gives what tokenizer/symbols/offsets.h needs of the family. Needs fast.c. */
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
    uint8_t *word = reserve(&family->bytes, 4 * (end - start) + 1);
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
    push(&family->atom_starts, size); /* a suffix covers nothing */
    word[size] = END_OF_WORD;
    const part *parts = merge_linked(model, &family->merge, word, size + model->rules.has_suffix);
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

static inline bool can_align(const bpe_model *model, bool cut_short) {
    return model->widths.characters && (!cut_short || model->widths.cover_all_text);
}

static inline bool align_tokens(offset_writer *writer, size_t first, bool prefixed,
                                bool is_cut_short) {
    workspace *work = writer->work;
    const token_widths widths = work->tables->model->widths;
    const char_info *infos = work->trace.infos.items;
    uint32_t *origins = work->trace.origins.items;
    size_t total = work->trace.origins.count, count = work->ids->count - first, at = 1;
    if (prefixed && total > 1 && (infos[0] ^ infos[1]) & SYMBOL_MASK) {
        origins[0] = origins[1];
        at = 0;
    }
    const uint32_t *ids = reserve(work->ids, 0) - count;
    uint32_t *out = reserve(writer->offsets, 2 * count);
    for (size_t i = 0; i < count; i++) {
        size_t width = widths.characters[ids[i]];
        size_t start = at - (width & STARTS_INSIDE);
        at += width >> 1;
        if (unlikely(at > total || start >= at)) return false;
        out[2 * i] = origins[start];
        out[2 * i + 1] = origins[at - 1] + 1;
    }
    for (size_t i = 0; widths.spaces && i < count; i++)
        trim_spaces(writer, out + 2 * i, widths.spaces[2 * ids[i]], widths.spaces[2 * ids[i] + 1]);
    writer->offsets->count += 2 * count;
    return is_cut_short || at == total;
}
