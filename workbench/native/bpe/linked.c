/* linked.c: smaller records. Compare scratch.c.
 *
 *   parts:      sentinel <-> atom <-> ... <-> atom <-> sentinel     16 bytes each, linked by index
 *   candidate:  [ rank: 32 | position: 32 ]                         compares as one integer
 *
 * A merge rewrites two indexes. A sentinel merges with nothing, so the ends of the word need no
 * test. Expect fewer instructions and mispredictions in the queue. */
#include "bpe/atoms.h"

#define SENTINEL ((1u << ID_BITS) - 2)

typedef struct {
    uint32_t id, previous, next;
    uint32_t rank; /* of its merge with the next part */
} part;

typedef uint64_t candidate;

static inline bool comes_before(candidate a, candidate b) { return a < b; }

#include "bpe/queue.h"

static inline void offer(const bpe_model *model, merge_scratch *scratch, uint32_t at) {
    part *parts = scratch->parts.items;
    uint64_t rank = rank_of(&model->pairs, parts[at].id, parts[parts[at].next].id);
    parts[at].rank = rank;
    if (rank != NO_RANK) enqueue(&scratch->queue, rank << 32 | at);
}

/* Merge the atoms whose ids are in parts 1 to `count`. The tokens are then the parts from
 * `parts[0].next` to the sentinel. */
static inline const part *merge_parts(const bpe_model *model, merge_scratch *scratch,
                                      size_t count) {
    part *parts = scratch->parts.items;
    parts[0].id = SENTINEL;
    parts[count + 1].id = SENTINEL;
    for (uint32_t at = 0; at <= count + 1; at++)
        parts[at] = (part){parts[at].id, at - 1, at + 1, NO_RANK};
    scratch->queue.count = 0;
    for (uint32_t at = 1; at < count; at++) offer(model, scratch, at);

    while (scratch->queue.count) {
        candidate best = dequeue(&scratch->queue);
        uint32_t at = best, rank = best >> 32;
        if (parts[at].rank != rank) continue; /* a side has changed */
        part *left = &parts[at], *right = &parts[left->next];
        left->id = merged_by(model, rank);
        left->next = right->next;
        parts[left->next].previous = at;
        right->rank = NO_RANK;
        offer(model, scratch, left->previous);
        offer(model, scratch, at);
    }
    return parts;
}

static inline const part *merge_linked(const bpe_model *model, merge_scratch *scratch,
                                       const uint8_t *word, size_t size) {
    part *parts = reserve(&scratch->parts, size + 2);
    size_t count = 0;
    for (atom_reader atoms = atoms_of(model, word, size); next_atom(&atoms); count++)
        parts[count + 1].id = atoms.id;
    return merge_parts(model, scratch, count);
}

/* Write the ids of one word, at most one for each byte, and return how many. */
static inline size_t write_merged(const bpe_model *model, merge_scratch *scratch,
                                  const uint8_t *word, size_t size, uint32_t *ids) {
    ids[0] = whole_token(model, word, size);
    if (ids[0] != NO_TOKEN) return 1;
    const part *parts = merge_linked(model, scratch, word, size);
    size_t count = 0;
    for (uint32_t at = parts[0].next; parts[at].id != SENTINEL; at = parts[at].next) {
        ids[count] = parts[at].id;
        count++;
    }
    return count;
}

static inline void encode_word(const bpe_model *model, merge_scratch *scratch, const uint8_t *word,
                               size_t size, u32_buffer *ids) {
    uint32_t *out = reserve(ids, size);
    ids->count += write_merged(model, scratch, word, size, out);
}

#ifndef NO_PLAIN_STAGE /* from blocks.c on, the encoder around the merge loop is another */
#include "bpe/plain_stage.h"
#endif
