/* choose.h: the token that a row drafts, or NO_TOKEN, by visiting all of its followers.
 *
 * Needs a row (see drafter.h). Gives `count_in`, `choose_by_score` and `choose_by_count`. */
#pragma once
#include "lookup/rules.h"

static inline uint32_t count_in(const row *counts, token id) {
    const follower *found = find_follower(counts, id);
    return found ? found->count : 0;
}

/* 64 bits are exact while count x static count is below 9e16. llama.cpp's 32 do overflow. */
static inline token choose_by_score(const row *counts, const row *weights, threshold needed) {
    follower winner = {NO_TOKEN, 0};
    uint64_t highest = 0, total = 0;
    EACH_FOLLOWER(at, counts) {
        uint64_t score = at->count * weight_of(count_in(weights, at->id));
        if (score > highest || (score == highest && at->id < winner.id)) {
            highest = score;
            winner = *at;
        }
        total += at->count;
    }
    return passes(winner.count, total, needed) ? winner.id : NO_TOKEN;
}

static inline token choose_by_count(const row *counts) {
    follower winner = {NO_TOKEN, 0};
    uint64_t total = 0;
    EACH_FOLLOWER(at, counts) {
        if (at->count >= winner.count && outnumbers(*at, winner)) winner = *at;
        total += at->count;
    }
    return passes(winner.count, total, STATIC_ALONE) ? winner.id : NO_TOKEN;
}
