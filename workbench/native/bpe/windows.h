/* windows.h: merge a very long word a window at a time, so that the time stays linear.
 *
 * A row of tokens is the encoding of its text if each two neighbours are the encoding of theirs:
 * the first merge across a boundary would happen between those two alone as well. And any two
 * neighbours within an encoding pass that test. So encodings of overlapping windows can be joined
 * wherever they share a token. Each window starts at the last token kept from the one before.
 *
 * Gives `merge_long_word`. Needs linked.c. */
#pragma once

#define FIRST_WINDOW 256 /* atoms */

/* False if two windows disagree, or a token is nearly as long as one. */
static inline bool try_windows(const bpe_model *model, merge_scratch *scratch,
                               const u32_buffer *atoms, size_t window, u32_buffer *ids) {
    for (size_t start = 0, shared = 0;;) {
        size_t count = MIN(window, atoms->count - start), last = 1;
        part *parts = reserve(&scratch->parts, count + 2);
        for (size_t i = 0; i < count; i++) parts[i + 1].id = atoms->items[start + i];
        merge_parts(model, scratch, count);
        if (start) { /* the first token must be the last one kept, and takes its place */
            ids->count--;
            if (parts[1].id != ids->items[ids->count] || parts[1].next - 1 != shared) return false;
        }
        bool ends = start + count == atoms->count;
        /* The tokens near the window's end would differ with more text after them. */
        for (size_t at = 1; at <= (ends ? count : count - count / 4); at = parts[at].next) {
            push(ids, parts[at].id);
            last = at;
        }
        if (ends || last == 1) return ends;
        start += last - 1;
        shared = parts[last].next - last;
    }
}

static inline void merge_long_word(const bpe_model *model, merge_scratch *scratch,
                                   u32_buffer *atoms, const uint8_t *word, size_t size,
                                   u32_buffer *ids) {
    atoms->count = 0;
    for (atom_reader reader = atoms_of(model, word, size); next_atom(&reader);)
        push(atoms, reader.id);
    size_t first = ids->count;
    for (size_t window = FIRST_WINDOW; !try_windows(model, scratch, atoms, window, ids);
         window *= 8)
        ids->count = first;
}
