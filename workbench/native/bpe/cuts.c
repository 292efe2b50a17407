/* cuts.c: cut words wherever no merge can span. Compare symbols.c.
 *
 * Cut between two characters if no merge joins a token that can end in the first to one that can
 * start with a character of the second's class. The first merge across the place would have to be
 * such a one, so there is none, and the two sides never affect each other.
 * A Chinese or Thai word is a phrase that never comes again, but its parts do. Expect most on the
 * scripts for which the model has the fewest merges. */
#define cuts_within cuts_between_merges
#include "bpe/symbols.c"

/* Never before a byte of a character, or before one that may be dropped. */
HOT lanes cuts_between_merges(const split_rules *rules, lanes before, lanes info) {
    return if_below(info & SYMBOL_MASK, all_lanes(rules->first_common), all_lanes(0),
                    safe_cuts(before, info));
}
