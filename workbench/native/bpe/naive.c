/* naive.c: the design of `tokenizers` 0.23.
 *
 * A regular-expression engine splits the text (bpe/pattern.h), and each word allocates its parts
 * and a priority queue of its own. A part takes 32 bytes and a candidate 16, and two candidates
 * compare field by field. Expect two allocations or more for every word. */
#include "bpe/atoms.h"

typedef struct {
    uint32_t id;
    ptrdiff_t previous, next; /* -1 at the ends */
    size_t size;              /* zero once it has been merged into its left neighbour */
} part;

typedef struct {
    size_t position;
    uint32_t rank, merged;
} candidate;

static inline bool comes_before(candidate a, candidate b) {
    return a.rank != b.rank ? a.rank < b.rank : a.position < b.position;
}

#include "bpe/queue.h"

static inline uint32_t rank_at(const bpe_model *model, const part *parts, ptrdiff_t at) {
    if (at < 0 || !parts[at].size || parts[at].next < 0) return NO_RANK;
    return rank_of(&model->pairs, parts[at].id, parts[parts[at].next].id);
}

static inline void offer(const bpe_model *model, merge_scratch *scratch, ptrdiff_t at) {
    uint32_t rank = rank_at(model, scratch->parts.items, at);
    if (rank != NO_RANK) enqueue(&scratch->queue, (candidate){at, rank, merged_by(model, rank)});
}

#ifndef finish_word /* a later stage may name its own */
#define finish_word release_merge
#endif
static inline void finish_word(merge_scratch *scratch);

static inline void encode_word(const bpe_model *model, merge_scratch *scratch, const uint8_t *word,
                               size_t size, u32_buffer *ids) {
    uint32_t whole = whole_token(model, word, size);
    if (whole != NO_TOKEN) {
        push(ids, whole);
        return;
    }
    scratch->queue.count = 0;
    part *parts = reserve(&scratch->parts, size);
    ptrdiff_t count = 0;
    for (atom_reader atoms = atoms_of(model, word, size); next_atom(&atoms); count++)
        parts[count] = (part){atoms.id, count - 1, count + 1, atoms.at - atoms.start};
    if (count) parts[count - 1].next = -1;
    for (ptrdiff_t at = 0; at < count; at++) offer(model, scratch, at);

    while (scratch->queue.count) {
        candidate best = dequeue(&scratch->queue);
        if (rank_at(model, parts, best.position) != best.rank) continue; /* a side has changed */
        part *left = &parts[best.position], *right = &parts[left->next];
        left->id = best.merged;
        left->size += right->size;
        left->next = right->next;
        right->size = 0;
        if (left->next >= 0) parts[left->next].previous = best.position;
        offer(model, scratch, left->previous);
        offer(model, scratch, best.position);
    }
    for (ptrdiff_t at = 0; at < count; at++)
        if (parts[at].size) push(ids, parts[at].id);
    finish_word(scratch);
}

#include "bpe/plain_stage.h"
