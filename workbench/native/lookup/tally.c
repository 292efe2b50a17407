/* tally.c: rows that know their total and their best follower. Compare precheck.c.
 *
 * The pre-check still added up every row that it found, and "the" has thousands of followers. Now
 * it reads two numbers, which lie in the hash table's own slot (tuned/table.h). Counts only grow,
 * so the follower that has just been counted need only be compared with the best.
 * Expect far fewer instructions, though the static cache is still constmap.c's. */
#include "lookup/tuned/follower_lists.h"
#define TALLIED_ROWS

typedef struct {
    uint32_t total; /* stops at 2^32 - 1, where no count passes, as with the true total */
    follower best;
    uint32_t list; /* of all its followers; 0 while there is only one, as in most rows */
} tally;

static inline bool passes_precheck(const tally *row, threshold needed) {
    return passes(row->best.count, row->total, needed);
}

static inline void add_to_tally(follower_lists *lists, tally *row, follower added) {
    if ((row->list == 0) & ((row->total == 0) | (row->best.id == added.id))) {
        row->total = saturating_add(row->total, added.count);
        row->best = (follower){added.id, row->total};
        return;
    }
    reserve_nodes(lists, 2);
    if (!row->list) {
        row->list = new_list(lists);
        add_to_list(lists, row->list, row->best);
    }
    follower updated = add_to_list(lists, row->list, added);
    row->total = MIN((uint64_t)row->total + added.count, UINT32_MAX);
    row->best = outnumbers(updated, row->best) ? updated : row->best;
}
