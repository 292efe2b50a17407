/* build.h: gives Python the functions that fill the tables of pairs.h and junctions.h, and that
 * find what the merges make of each token. */
#pragma once
#define NO_PLAIN_STAGE
#include "bpe/junctions.h"
#include "bpe/linked.c"

#define EMPTY_SLOT UINT64_MAX

static uint32_t left_of(uint64_t entry) { return entry >> (ID_BITS + RANK_BITS); }
static uint32_t right_of(uint64_t entry) { return (entry >> RANK_BITS) % (1 << ID_BITS); }
static uint32_t hash_of(uint64_t entry) { return second_hash(left_of(entry), right_of(entry)); }

static void find_buckets(const pair_table *pairs, const uint64_t *entries, size_t count,
                         uint32_t *buckets) {
    for (size_t i = 0; i < count; i++)
        buckets[i] = bucket_of(pairs, left_of(entries[i]), right_of(entries[i]));
}

/* Put all of one bucket's entries in, or none. */
static bool try_pilot(const pair_table *pairs, const uint64_t *entries, size_t count,
                      uint16_t pilot) {
    if (!count) return true;
    uint64_t *slot = (uint64_t *)pairs->slots + slot_of(pairs, hash_of(*entries), pilot);
    if (*slot != EMPTY_SLOT) return false;
    *slot = *entries;
    if (try_pilot(pairs, entries + 1, count - 1, pilot)) return true;
    *slot = EMPTY_SLOT;
    return false;
}

/* The entries of a bucket come together, and the large buckets first, while there is most room. */
static bool place_pairs(const pair_table *pairs, const uint64_t *entries, const uint32_t *buckets,
                        size_t count) {
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && buckets[end] == buckets[start]) end++;
        if (end - start > 64) return false;
        uint16_t pilot = 0;
        while (!try_pilot(pairs, entries + start, end - start, pilot)) {
            if (pilot == UINT16_MAX) return false;
            pilot++;
        }
        uint32_t *bucket = (uint32_t *)pairs->buckets + buckets[start];
        for (size_t i = start; i < end; i++)
            *bucket |= pilot | 1u << filter_place(hash_of(entries[i]));
    }
    return true;
}

typedef struct {
    uint32_t first, last, right, count; /* see Remerged, in bpe_merges.py */
} remerged;

typedef struct {
    const bpe_model *model;
    const uint8_t *text;
    const uint32_t *starts;
    size_t count;
    remerged *results;
    merge_scratch scratch;
} remerge_job;

static remerged describe_parts(const part *parts) {
    remerged result = {NO_TOKEN, NO_TOKEN, NO_TOKEN, 0};
    for (uint32_t at = parts[0].next; parts[at].id != SENTINEL; at = parts[at].next) {
        if (!result.count) result.first = parts[at].id;
        result.last = parts[at].id;
        result.count++;
    }
    if (result.count != 1) return result;
    /* A part that is merged away keeps its id and its end. The longest at the end went last. */
    for (uint32_t end = parts[1].next, at = end - 1; at > 1; at--)
        if (parts[at].next == end) result.right = parts[at].id;
    return result;
}

static void remerge_each(void *argument) {
    remerge_job *job = argument;
    for (size_t id = 0; id < job->count; id++) {
        const uint32_t *start = job->starts + id;
        job->results[id] = describe_parts(
            merge_linked(job->model, &job->scratch, job->text + start[0], start[1] - start[0]));
    }
}

/* Merge the text of each token, text[starts[i]..starts[i + 1]]. False if memory runs out. */
static bool remerge_tokens(const bpe_model *model, const uint8_t *text, const uint32_t *starts,
                           size_t count, uint32_t *results) {
    remerge_job job = {model, text, starts, count, .results = (remerged *)results};
    failure cause = attempt(remerge_each, &job);
    release_merge(&job.scratch);
    return cause == SUCCESS;
}

static void fill_pair_set(const pair_set *set, const uint32_t *lefts, const uint32_t *rights,
                          size_t count) {
    for (size_t i = 0; i < count; i++) {
        lanes hash = hash_pairs(all_lanes(lefts[i]), all_lanes(rights[i]));
        ((uint32_t *)set->words)[word_of(set, hash)[0]] |= bits_of(hash)[0];
    }
}
