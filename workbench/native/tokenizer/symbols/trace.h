/* trace.h: gives `char_trace`, in which map.h notes where each normalized character came from.
 * Only offsets need it. */
#pragma once
#include "tokenizer/symbols/char_info.h"
#include "tokenizer/text/text.h"

typedef struct {
    bool is_on;
    uint32_t block_start;      /* in the input, of the block that is being mapped */
    u32_buffer infos, origins; /* of each normalized character of the span so far */
    u32_buffer kept_origins;   /* the same, less those of spaces that the model drops */
    /* Ends the span at an added token that was found in normalized text, and starts the next. */
    void (*take_token)(void *writer, uint32_t id, size_t start, size_t end);
    void *writer;
} char_trace;

static inline void release_trace(char_trace *trace) {
    release(&trace->infos);
    release(&trace->origins);
    release(&trace->kept_origins);
}

static inline void set_trace_count(char_trace *trace, size_t count) {
    trace->infos.count = count;
    trace->origins.count = count;
}

/* `at` counts from the start of the block, as it does below. */
static inline void trace_one(char_trace *trace, char_info info, size_t at) {
    push(&trace->infos, info);
    push(&trace->origins, trace->block_start + at);
}

/* Characters that each become one, or vanish. */
static inline void trace_simple(char_trace *trace, const char_info *looked_up, size_t at,
                                size_t end) {
    uint32_t *infos = reserve(&trace->infos, end - at);
    uint32_t *origins = reserve(&trace->origins, end - at);
    lanes places = lane_numbers() + (uint32_t)(trace->block_start + at);
    size_t count = 0;
    for (; at < end; at += LANES) {
        lanes info = load_lanes(looked_up + at);
        lane_bits kept = first_lanes(end - at) & lanes_sharing(info, all_lanes(SYMBOL_MASK));
        append_lanes(infos, count, info, kept);
        count = append_lanes(origins, count, places, kept);
        places += LANES;
    }
    set_trace_count(trace, trace->infos.count + count);
}
