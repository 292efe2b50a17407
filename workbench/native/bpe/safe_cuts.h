/* safe_cuts.h: cut between two characters wherever no merge joins a token that can end in the first
 * to one that can start with a character of the second's class. The first merge across the place
 * would have to be such a one, so there is none, and the two sides never affect each other. */
#pragma once
#include "bpe/family.h"

/* Never before a byte of a character, or before one that may be dropped. */
HOT lanes cuts_within(const split_rules *rules, lanes before, lanes entry) {
    return if_below(entry & SYMBOL_MASK, all_lanes(rules->first_common), all_lanes(0),
                    unspanned(before, entry));
}

#include "bpe/cut.h"
