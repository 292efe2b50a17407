/* word_cuts.h: a segment is a word, as in the published stages. */
#pragma once
#include "bpe/family.h"

HOT lanes cuts_within(const split_rules *rules, lanes before, lanes entry) {
    return (void)rules, (void)before, (void)entry, all_lanes(0);
}

#include "bpe/cut.h"
