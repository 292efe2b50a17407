/* unknowns.h: gives `finish_ids`, the last pass, which turns placeholders into real ids.
 *
 * The searches know nothing of unknown characters. A symbol that is no piece has a placeholder
 * piece, with id `vocabulary size + symbol` and the unknown score. The unknown token's own text
 * is the placeholder of NO_SYMBOL. Runs of placeholders fuse within a word. */
#pragma once
#include "unigram/symbols/family.h"
#include "tokenizer/symbols/workspace.h"
#include "tokenizer/text/utf8.h"

static inline bool is_placeholder(const workspace *work, uint32_t id) {
    return id >= work->tables->model->scores_size;
}

static inline bool may_fuse(const workspace *work, uint32_t before, uint32_t id) {
    return is_placeholder(work, before) && is_placeholder(work, id);
}

/* The end of the token that starts with ids[at]: the next id, or past a run of placeholders. */
static inline size_t token_end(const workspace *work, const uint32_t *ids, size_t at,
                               size_t count) {
    const uint16_t *lengths = work->tables->model->lengths;
    if (!is_placeholder(work, ids[at])) return at + 1;
    at++;
    while (at < count && is_placeholder(work, ids[at]) && !(lengths[ids[at]] & STARTS_WORD)) at++;
    return at;
}

static inline void append_token(workspace *work, const uint32_t *ids, size_t count) {
    const unigram_model *model = work->tables->model;
    if (!is_placeholder(work, ids[0])) {
        push(work->ids, ids[0]);
        return;
    }
    byte_buffer *run = &work->family.unknown_run;
    run->count = 0;
    for (size_t i = 0; model->byte_ids_size && i < count; i++) {
        uint32_t unknown = ids[i] - model->scores_size, id = model->unknown_id;
        if (unknown == NO_SYMBOL)
            append(run, model->text + model->starts[id], piece_size(model, id));
        else if (unknown - FIRST_BYTE < 256) push(run, unknown - FIRST_BYTE);
        else {
            uint8_t *out = reserve(run, 4);
            run->count += write_utf8(out, model->characters[unknown]);
        }
    }
    append_unknown(model, run->items, run->count, work->ids);
}

static inline bool any_placeholder(const workspace *work, size_t from) {
    uint32_t *ids = reserve(work->ids, 0) - work->ids->count;
    uint32_t size = work->tables->model->scores_size;
    lanes highest = all_lanes(0);
    store_lanes(ids + work->ids->count, highest);
    for (; from < work->ids->count; from += LANES)
        highest = lanes_max(highest, load_lanes(ids + from));
    return lanes_equal(lanes_max(highest, all_lanes(size)), highest);
}

/* Move the ids from `from` on into `unresolved`. */
static inline void set_aside(workspace *work, size_t from) {
    work->family.unresolved.count = 0;
    append(&work->family.unresolved, work->ids->items + from, work->ids->count - from);
    work->ids->count = from;
}

static inline void finish_ids(workspace *work, size_t from) {
    if (!any_placeholder(work, from)) return;
    set_aside(work, from);
    const uint32_t *ids = work->family.unresolved.items;
    for (size_t at = 0, end; at < work->family.unresolved.count; at = end) {
        end = token_end(work, ids, at, work->family.unresolved.count);
        append_token(work, ids + at, end - at);
    }
}
