/* library.h: what `Drafter` needs beyond a stage: counting a corpus, and writing cache files. */
#pragma once
#include "lookup/entry.h"

JOB(count_job) {
    size_t triples;
    triple_source source = {.tokens = ASKED->tokens, .length = ASKED->length};
    ASKED->result = pack_triples(source, ASKED->bytes, &triples);
}

static outcome count_corpus(const token *tokens, size_t length, block *packed) {
    return run(count_job, (job){.tokens = tokens, .length = length, .bytes = packed});
}

static record *start_file(block *file, size_t records, size_t followers) {
    file->start = must(malloc(records * sizeof(record) + followers * sizeof(follower) + 1));
    return (record *)file->start;
}

/* Newton's iteration doubles the correct low bits each time. */
static uint64_t inverse_of(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return inverse;
}

JOB(export_static_job) {
    const static_cache *corpus = &ASKED->self->state.corpus;
    packed_header shape = corpus->shape;
    record *out = start_file(ASKED->bytes, shape.rows, shape.followers);
    uint64_t unmix = inverse_of(corpus->multiplier);
    size_t row = 0, next = 0;
    for (size_t bucket = 0; row < shape.rows && bucket >> shape.bucket_bits == 0; bucket++)
        for (; row < bucket_end(corpus, bucket); row++, out = after(out)) {
            uint64_t mixed_key = bucket << remainder_bits(&shape) | get(corpus->remainder, row);
            uint64_t key = mixed_key * unmix & corpus->key_mask;
            *out = (record){{{key >> shape.id_bits, key & corpus->id.mask, NO_TOKEN, NO_TOKEN}}, 0};
            for (size_t end = row_at(corpus, row).end; next < end; next++)
                out->followers[out->size++] =
                    (follower){get(corpus->id, next), get(corpus->count, next)};
        }
    ASKED->bytes->size = (char *)out - ASKED->bytes->start;
}

static outcome export_static(stage *self, block *file) {
    return run(export_static_job, (job){self, .bytes = file});
}

static void write_table(const table *rows, block *file) {
    record *out = start_file(file, rows->size, rows->size + rows->lists.size);
    EACH_SLOT(at, rows) {
        token newest_first[] = {at->key.near, at->key.near >> 32, at->key.far, at->key.far >> 32};
        int length = key_length(at->key);
        for (int i = 0; i < LONGEST; i++)
            out->key.tokens[i] = i < length ? newest_first[length - 1 - i] : NO_TOKEN;
        out->size = 0;
        if (!at->row.list) out->followers[out->size++] = at->row.best;
        else EACH_LISTED(each, &rows->lists, &at->row) out->followers[out->size++] = each->value;
        out = after(out);
    }
    file->size = (char *)out - file->start;
}

/* The dynamic cache as it would be if the sequence ended now. */
typedef struct {
    const drafter *source;
    drafter copy;
    block *file;
} snapshot;

static void write_snapshot(void *argument) {
    snapshot *taken = argument;
    write_table(&taken->source->dynamic, taken->file);
    if (real_tokens(taken->source) < 2) return;
    cache_file earlier = {*taken->file, .records = taken->source->dynamic.size};
    load_dynamic(&taken->copy, &earlier);
    free(taken->file->start), taken->file->start = NULL;
    count_history(taken->source, &taken->copy.dynamic, &taken->copy.hopeful);
    write_table(&taken->copy.dynamic, taken->file);
}

/* cffi lets go of the GIL, which is what keeps other threads from feeding meanwhile. */
static outcome export_dynamic(stage *self, block *file) {
    PyGILState_STATE gil = PyGILState_Ensure();
    snapshot taken = {&self->state, .file = file};
    failure cause = attempt(write_snapshot, &taken);
    release_drafter(&taken.copy);
    PyGILState_Release(gil);
    return cause == SUCCESS ? SOUND : NO_MEMORY;
}
