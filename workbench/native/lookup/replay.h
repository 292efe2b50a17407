/* replay.h: llama-lookup-stats' loop, in which known text stands in for the model. It reads the
 * clock once for each chunk: llama.cpp's reading round each call costs as much as `fast` does. */
#pragma once
#include "probes/clock.h"

/* `log` gets every draft, each followed by NO_TOKEN. */
static void replay(drafter *self, const token *chunk, size_t length, size_t most, token_buffer *log,
                   replay_totals *totals) {
    log->count = 0;
    uint64_t start = now_ns();
    for (size_t at = 0; at < length;) {
        token *drafted = reserve(log, most + 1);
        size_t count = at ? draft(self, drafted, most) : 0;
        drafted[count] = NO_TOKEN;
        log->count += count + 1, totals->drafted += count;
        for (bool accepted = true; accepted && at < length; totals->accepted += accepted) {
            accepted = *drafted++ == chunk[at];
            feed(self, chunk[at++]);
        }
    }
    uint64_t drafted_at = now_ns();
    merge_context(self), clear_context(self);
    totals->draft_ns += drafted_at - start, totals->merge_ns += now_ns() - drafted_at;
}
