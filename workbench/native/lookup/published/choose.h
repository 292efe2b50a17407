/* choose.h: a row's verdict, by visiting all of its followers. Include a row first. */
#pragma once
#include "lookup/rules.h"

static inline uint32_t count_in(const row *counts, token id) {
    const follower *found = find_follower(counts, id);
    return found ? found->count : 0;
}

/* 64 bits are exact while count x static count is below 9e16. llama.cpp's 32 do overflow. */
static inline token choose_by_score(const row *counts, const row *weights, limit least) {
    follower winner = {NO_TOKEN, 0};
    uint64_t highest = 0, total = 0;
    EACH_FOLLOWER(at, counts) {
        uint64_t score = at->count * weight_of(count_in(weights, at->id));
        if (score > highest || (score == highest && at->id < winner.id))
            highest = score, winner = *at;
        total += at->count;
    }
    return passes(winner.count, total, least) ? winner.id : NO_TOKEN;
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
