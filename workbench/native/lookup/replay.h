/* replay.h: llama-lookup-stats' loop, in which known text stands in for the model. It reads the
 * clock once for each chunk: llama.cpp's reading round each call costs as much as `fast` does.
 *
 * Needs a stage file. Gives the functions that studies/lookup/stages.py declares. */
#pragma once
#include "lookup/defaults.h"
#include "lookup/python.h"
#include "probes/clock.h"

typedef struct {
    uint64_t drafted, accepted, draft_ns, merge_ns;
} replay_totals;

typedef struct {
    instance *self;
    const token *chunk;
    size_t length, max_tokens;
    replay_totals *totals;
} replay_arguments;

static void replay_job(void *argument) {
    replay_arguments call = *(replay_arguments *)argument;
    drafter *state = &call.self->state;
    token_buffer *log = &call.self->output;
    log->count = 0;
    uint64_t start = now_ns();
    for (size_t at = 0; at < call.length;) {
        token *drafted = reserve(log, call.max_tokens + 1);
        size_t count = at ? draft(state, drafted, call.max_tokens) : 0;
        drafted[count] = NO_TOKEN;
        log->count += count + 1;
        call.totals->drafted += count;
        /* The model keeps the draft as far as it is right, and adds one token of its own. */
        for (; at < call.length; drafted++) {
            token actual = call.chunk[at];
            at++;
            feed(state, actual);
            if (*drafted != actual) break;
            call.totals->accepted++;
        }
    }
    uint64_t merge_start = now_ns();
    merge_context(state);
    clear_context(state);
    call.totals->draft_ns += merge_start - start;
    call.totals->merge_ns += now_ns() - merge_start;
}

static status replay(instance *self, const token *chunk, size_t length, size_t max_tokens,
                     replay_totals *totals) {
    replay_arguments call = {self, chunk, length, max_tokens, totals};
    return attempt(replay_job, &call) == SUCCESS ? OK : NO_MEMORY;
}

/* Every draft of the last replay, each followed by NO_TOKEN. */
static byte_span replay_log(const instance *self) {
    return (byte_span){(char *)self->output.items, self->output.count * sizeof(token)};
}

static size_t static_size(const instance *self) { return static_bytes(&self->state.corpus); }
