/* backtrack.h: gives `split_by_backtracking`, the usual kind of regular-expression engine: it tries
 * a choice, and comes back for the other if that fails. It is the statement of the rules. The first
 * BPE stages use it for all text, and the library for the rare pattern that has no automata.
 *
 * Once a text has taken many steps, each choice that failed is remembered with its position, and
 * never tried again. That keeps `(a|aa)+b` linear. */
#pragma once
#include "tokenizer/text/text.h"
#include "tokenizer/text/utf8.h"

#define NO_MATCH UINT32_MAX
#define FAIL_NODE 0
#define MAX_MEMORY_BITS ((size_t)1 << 33)
#define MAX_STEPS 100000000 /* as in the oracle; here, beyond those that take linear time */

/* What to do on the way back. */
typedef struct {
    enum { TRY_OTHER, REMEMBER, RESTORE_SLOT } action : 2;
    uint32_t index : 30; /* of a node, or a slot */
    uint32_t at;
} undo_step;

typedef struct {
    BUFFER(undo_step) stack;
    u32_buffer slots;   /* the start and end of each group */
    byte_buffer failed; /* [position][node], in bits */
} backtrack_scratch;

static inline void release_backtracking(backtrack_scratch *scratch) {
    release(&scratch->stack);
    release(&scratch->slots);
    release(&scratch->failed);
}

typedef struct {
    const splitter *splitter;
    const split_step *step;
    backtrack_scratch *scratch;
    const uint32_t *codes, *classes;
    size_t count, search_start;
    size_t steps, next_review;
    bool remembers;
} backtracker;

static inline bool is_member(const backtracker *b, uint32_t set, size_t at) {
    return at < b->count && b->step->members[set * b->splitter->class_count + b->classes[at]];
}

/* Most branches fail at their first character, and need not be entered. */
static inline bool may_start(const backtracker *b, pattern_node node, size_t at) {
    return node.op != OP_CHARACTER || is_member(b, node.argument, at);
}

static inline size_t memory_bit(const backtracker *b, size_t node, size_t at) {
    return at * (b->step->nodes_size / 4) + node;
}

static inline bool has_failed(const backtracker *b, size_t node, size_t at) {
    size_t bit = memory_bit(b, node, at);
    return b->scratch->failed.items[bit / 8] >> bit % 8 & 1;
}

static inline void remember_failure(backtracker *b, size_t node, size_t at) {
    size_t bit = memory_bit(b, node, at);
    b->scratch->failed.items[bit / 8] |= 1 << bit % 8;
}

/* Now and then: start to remember if that is cheaper than going on without, or give up. */
__attribute__((noinline)) static void review_progress(backtracker *b) {
    allow_interrupt();
    size_t bits = memory_bit(b, 0, b->count + 1);
    b->next_review = b->steps + 4096;
    if (b->steps > MAX_STEPS + 4 * bits) fail(PATTERN_FAILED);
    if (b->remembers || !b->step->can_remember || b->steps < bits || bits > MAX_MEMORY_BITS) return;
    memset(reserve(&b->scratch->failed, bits / 8 + 1), 0, bits / 8 + 1);
    b->remembers = true;
}

static inline bool repeats_group(const backtracker *b, pattern_node node, size_t at) {
    const uint32_t *group = b->scratch->slots.items + node.argument;
    if (group[1] == NO_MATCH || group[1] < group[0]) return false;
    if (at + group[1] - group[0] > b->count) return false;
    for (size_t i = 0; i < group[1] - group[0]; i++) {
        uint32_t earlier = b->codes[group[0] + i], code = b->codes[at + i];
        if (earlier == code) continue;
        uint32_t folded = node.op == OP_SIMILAR ? look_up(b->splitter->case_folds, code) : 0;
        if (!folded || folded != look_up(b->splitter->case_folds, earlier)) return false;
        uint8_t bytes[4]; /* the oracle compares texts of one size in UTF-8 */
        if (write_utf8(bytes, code) != write_utf8(bytes, earlier)) return false;
    }
    return true;
}

/* Forget the choices above `base`, but not how to restore the groups. */
static inline void drop_choices(backtrack_scratch *scratch, size_t base) {
    size_t kept = base;
    for (size_t i = base; scratch->slots.count > 2 && i < scratch->stack.count; i++) {
        scratch->stack.items[kept] = scratch->stack.items[i];
        kept += scratch->stack.items[i].action == RESTORE_SLOT;
    }
    scratch->stack.count = kept;
}

typedef struct {
    uint32_t node, at;
} engine_state;

/* The last choice above `base` that has another branch. At NO_MATCH if there is none. */
static inline engine_state go_back(backtracker *b, size_t base) {
    backtrack_scratch *scratch = b->scratch;
    while (scratch->stack.count > base) {
        scratch->stack.count--;
        undo_step undo = scratch->stack.items[scratch->stack.count];
        if (undo.action == RESTORE_SLOT) {
            scratch->slots.items[undo.index] = undo.at;
        } else if (undo.action == REMEMBER) {
            remember_failure(b, undo.index, undo.at);
        } else {
            if (b->remembers) push(&scratch->stack, ((undo_step){REMEMBER, undo.index, undo.at}));
            return (engine_state){b->step->nodes[undo.index].other, undo.at};
        }
    }
    return (engine_state){0, NO_MATCH};
}

/* Go on to the next OP_MATCH or OP_COMMIT. Returns what follows that, or a state at NO_MATCH. */
static engine_state run_pattern(backtracker *b, engine_state now) {
    backtrack_scratch *scratch = b->scratch;
    uint32_t *slots = scratch->slots.items;
    size_t base = scratch->stack.count;
    while (now.at != NO_MATCH) {
        pattern_node node = b->step->nodes[now.node];
        bool goes_on = true;
        switch ((pattern_op)node.op) {
        case OP_FAIL: now = go_back(b, base); continue;
        case OP_MATCH:
        case OP_COMMIT: drop_choices(scratch, base); return (engine_state){node.next, now.at};
        case OP_CHARACTER:
            goes_on = is_member(b, node.argument, now.at);
            now.at++;
            break;
        case OP_CHARACTER_BEFORE:
            now.at--;
            goes_on = is_member(b, node.argument, now.at);
            now.at += !goes_on;
            break;
        case OP_EITHER:
            goes_on = may_start(b, b->step->nodes[node.next], now.at);
            if (!goes_on) break;
            b->steps++;
            if (unlikely(b->steps > b->next_review)) review_progress(b);
            if (b->remembers && has_failed(b, now.node, now.at)) node.next = FAIL_NODE;
            else push(&scratch->stack, ((undo_step){TRY_OTHER, now.node, now.at}));
            break;
        case OP_TEST:
            goes_on = run_pattern(b, (engine_state){node.argument, now.at}).at != NO_MATCH;
            break;
        case OP_AFTER: goes_on = is_member(b, node.argument, (size_t)now.at - 1); break;
        case OP_ATOMIC:
            now = run_pattern(b, (engine_state){node.next, now.at});
            if (now.at == NO_MATCH) now = go_back(b, base);
            continue;
        case OP_SAVE:
            push(&scratch->stack, ((undo_step){RESTORE_SLOT, node.argument, slots[node.argument]}));
            slots[node.argument] = now.at;
            break;
        case OP_SAME:
        case OP_SIMILAR:
            if (!repeats_group(b, node, now.at)) {
                now.node = FAIL_NODE;
                continue;
            }
            goes_on = slots[node.argument + 1] > slots[node.argument];
            now.at += slots[node.argument + 1] - slots[node.argument];
            break;
        case OP_IS_SET: goes_on = slots[node.argument + 1] != NO_MATCH; break;
        case OP_AT_SEARCH_START: goes_on = now.at == b->search_start; break;
        }
        now.node = goes_on ? node.next : node.other;
    }
    return now;
}

/* The first match from `search_start` on. */
static inline bool find_match(backtracker *b, size_t *start, size_t *end) {
    backtrack_scratch *scratch = b->scratch;
    scratch->stack.count = 0;
    scratch->slots.count = 0;
    for (size_t i = 0; i < 2 * b->step->groups; i++) push(&scratch->slots, NO_MATCH);
    for (size_t at = b->search_start; at <= b->count; at++) {
        scratch->slots.items[0] = at; /* \K moves it */
        *end = run_pattern(b, (engine_state){b->step->start, at}).at;
        *start = MIN(MAX(scratch->slots.items[0], at), *end);
        if (*end != NO_MATCH) return true;
    }
    return false;
}

static inline void flag_piece(const split_step *step, uint8_t *flags, size_t start, size_t end,
                              bool after_match, bool is_match) {
    bool opens_text = !after_match && !is_match;
    if (!opens_text && !(step->joins >> (2 * after_match + is_match) & 1))
        flags[start] |= OPENS_WORD;
    if (step->drops >> is_match & 1)
        for (size_t at = start; at < end; at++) flags[at] |= DROPPED;
}

/* Add one step's flags for the text, and for the place after it. */
static inline void split_by_backtracking(backtracker b, uint8_t *flags) {
    size_t done = 0, start, end;
    bool after_match = false;
    while (b.search_start <= b.count && find_match(&b, &start, &end)) {
        b.search_start = end + (start == end);
        if (after_match && end == done) continue; /* an empty match right after another */
        if (done < start) flag_piece(b.step, flags, done, start, after_match, false);
        flag_piece(b.step, flags, start, end, after_match && done == start, true);
        after_match = true;
        done = end;
    }
    if (done < b.count) flag_piece(b.step, flags, done, b.count, after_match, false);
}
