/* library.h: what `Drafter` needs beyond drafting: counting a corpus, and writing cache files.
 *
 * It is compiled on its own. Gives `count_corpus`, `export_static` and `export_dynamic`. */
#pragma once
#include "lookup/fast.c"
#include "lookup/tuned/drafter.h"
#include "lookup/python.h"

static void count_job(void *argument) {
    job *call = argument;
    size_t triples;
    triple_source source = {.tokens = call->tokens, .length = call->length};
    call->result = pack_triples(source, call->bytes, &triples);
}

static status count_corpus(const token *tokens, size_t length, byte_span *packed) {
    return run(count_job, (job){.tokens = tokens, .length = length, .bytes = packed});
}

static record *allocate_file(byte_span *file, size_t records, size_t followers) {
    file->start = or_fail(malloc(records * sizeof(record) + followers * sizeof(follower) + 1));
    return (record *)file->start;
}

static inline void append_follower(record *out, follower added) {
    out->followers[out->size] = added;
    out->size++;
}

/* Modulo 2^64. Newton's iteration doubles the correct low bits each time. */
static uint64_t modular_inverse(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return inverse;
}

static void export_static_job(void *argument) {
    job *call = argument;
    const static_cache *corpus = &call->self->state.corpus;
    packed_header header = corpus->header;
    record *out = allocate_file(call->bytes, header.rows, header.followers);
    uint64_t inverse = modular_inverse(corpus->multiplier);
    size_t row = 0, next = 0;
    for (size_t bucket = 0; row < header.rows && bucket >> header.bucket_bits == 0; bucket++)
        for (; row < bucket_end(corpus, bucket); row++) {
            uint64_t hash = bucket << remainder_bits(&header) | get_bits(corpus->remainder, row);
            uint64_t ids = hash * inverse & corpus->hash_mask;
            ngram key = {{ids >> header.id_bits, ids & corpus->id.mask, NO_TOKEN, NO_TOKEN}};
            *out = (record){.key = key};
            for (size_t end = row_at(corpus, row).end; next < end; next++)
                append_follower(
                    out, (follower){get_bits(corpus->id, next), get_bits(corpus->count, next)});
            out = next_record(out);
        }
    call->bytes->size = (char *)out - call->bytes->start;
}

static status export_static(instance *self, byte_span *file) {
    return run(export_static_job, (job){self, .bytes = file});
}

static void write_table(const table *rows, byte_span *file) {
    record *out = allocate_file(file, rows->size, rows->size + rows->lists.size);
    EACH_SLOT(at, rows) {
        window key = at->key;
        token newest_first[] = {key.newer, key.newer >> 32, key.older, key.older >> 32};
        int length = key_length(key);
        for (int i = 0; i < NGRAM_MAX; i++)
            out->key.tokens[i] = i < length ? newest_first[length - 1 - i] : NO_TOKEN;
        out->size = 0;
        if (!at->row.list) append_follower(out, at->row.best);
        else EACH_IN_LIST(node, &rows->lists, at->row.list) append_follower(out, node->value);
        out = next_record(out);
    }
    file->size = (char *)out - file->start;
}

/* The dynamic cache as it would be if the sequence ended now. */
typedef struct {
    const drafter *source;
    drafter copy;
    byte_span *file;
} snapshot;

static void write_snapshot(void *argument) {
    snapshot *taken = argument;
    write_table(&taken->source->dynamic, taken->file);
    if (history_length(taken->source) < 2) return;
    cache_file earlier = {*taken->file, .records = taken->source->dynamic.size};
    load_dynamic(&taken->copy, &earlier);
    free(taken->file->start);
    taken->file->start = NULL;
    count_history(taken->source, &taken->copy.dynamic, &taken->copy.candidates);
    write_table(&taken->copy.dynamic, taken->file);
}

/* cffi lets go of the GIL, which is what keeps other threads from feeding meanwhile. */
static status export_dynamic(instance *self, byte_span *file) {
    PyGILState_STATE gil = PyGILState_Ensure();
    snapshot taken = {&self->state, .file = file};
    failure cause = attempt(write_snapshot, &taken);
    release_drafter(&taken.copy);
    PyGILState_Release(gil);
    return cause == SUCCESS ? OK : NO_MEMORY;
}
