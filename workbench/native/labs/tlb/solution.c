/* lab: tlb
 * The matrix's lines fit in L2, but nearly each lies on a page of its own. A hash table holds the
 * same merges in 96 pages, which the TLB can map. */
#include <stddef.h>
#include <stdint.h>

enum { SLOT_BITS = 16, SLOTS = 1 << SLOT_BITS };

typedef struct {
    uint16_t left, right, made; /* `made` is 0 in an empty slot */
} slot;

static slot slots[SLOTS];

/* The slot that has the pair, or else the empty one where it belongs. */
static inline slot *find(uint32_t left, uint32_t right) {
    uint32_t at = left ^ (right * 0x9E3779B1 >> (32 - SLOT_BITS)); /* `left` comes late */
    while (slots[at].made && (slots[at].left != left || slots[at].right != right))
        at = (at + 1) % SLOTS;
    return &slots[at];
}

void prepare(const uint16_t (*merges)[3], size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        const uint16_t *merge = merges[row];
        *find(merge[0], merge[1]) = (slot){merge[0], merge[1], merge[2]};
    }
}

size_t merge_stream(const uint16_t *tokens, size_t count, uint16_t *ids) {
    uint16_t left = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t made = find(left, tokens[i])->made;
        left = made ? made : tokens[i];
        ids[i] = left;
    }
    return count;
}
