/* innervector.c: the same sorted rows, with a search of fixed length. Compare bisect.c.
 *
 * The range halves whatever the comparison says, so the loop's length depends on the row's size
 * alone. Expect fewer missed branches, and a gain only with a static cache, which has long rows. */
#include "lookup/published/fixed_search.h"
#include "lookup/published/sorted_row.h"
#include "lookup/outermap.c"

static inline follower *lower_bound(follower *items, size_t size, token id) {
    while (size > 1) {
        size_t half = size / 2;
        items = select_half(items, half, id);
        size -= half;
    }
    return items + (items->id < id);
}
