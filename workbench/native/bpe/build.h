/* build.h: gives Python the functions that fill the table of pairs.h, and that find the tokens for
 * whole_words.h. */
#pragma once
#define NO_PLAIN_STAGE
#include "bpe/linked.c"

#define EMPTY_SLOT UINT64_MAX

static void find_buckets(const pair_table *pairs, const uint64_t *entries, size_t count,
                         uint32_t *buckets) {
    for (size_t i = 0; i < count; i++)
        buckets[i] = hash_of_key(entries[i] >> RANK_BITS) >> pairs->bucket_shift;
}

/* Put all of one bucket's entries in, or none. */
static bool try_pilot(const pair_table *pairs, const uint64_t *entries, size_t count,
                      uint16_t pilot) {
    if (!count) return true;
    uint64_t *slot =
        (uint64_t *)pairs->slots + slot_of(pairs, hash_of_key(*entries >> RANK_BITS), pilot);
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
            *bucket |= pilot | filter_bit(hash_of_key(entries[i] >> RANK_BITS));
    }
    return true;
}

typedef struct {
    const bpe_model *model;
    const uint8_t *text;
    const uint32_t *starts;
    size_t count;
    uint8_t *are_whole;
    merge_scratch scratch;
    u32_buffer ids;
} whole_job;

static void merge_each_token(void *argument) {
    whole_job *job = argument;
    for (size_t id = 0; id < job->count; id++) {
        const uint32_t *start = job->starts + id;
        job->ids.count = 0;
        encode_word(job->model, &job->scratch, job->text + start[0], start[1] - start[0],
                    &job->ids);
        job->are_whole[id] = job->ids.count == 1 && job->ids.items[0] == id;
    }
}

/* Flag the tokens whose own text, text[starts[i]..starts[i + 1]], encodes to them alone. */
static void find_whole_tokens(const bpe_model *model, const uint8_t *text, const uint32_t *starts,
                              size_t count, uint8_t *are_whole) {
    whole_job job = {model, text, starts, count, .are_whole = are_whole};
    attempt(merge_each_token, &job);
    release_merge(&job.scratch);
    release(&job.ids);
}
