/* predictor.h: TAGE (Seznec and Michaud, 2006), the kind of branch predictor that cores now have.
 *
 *   bias:      by the branch alone
 *   table 0:   by the branch and the last 4 outcomes
 *   ...
 *   table 7:   by the branch and the last 200
 *
 * The longest history that has an entry decides. A wrong guess makes an entry with a longer one.
 * So a loop of fixed length is learned, a replayed input is learned until the tables are full,
 * and a coin never is. */
#pragma once
#include <stdlib.h>

#include "trace/types.h"

enum { TABLES = 8, HISTORY = 256, BIASES = 1 << 14, TARGETS = 1 << 12, AGING_PERIOD = 1 << 18 };
static const uint32_t HISTORY_LENGTHS[TABLES] = {4, 7, 12, 21, 37, 65, 114, 200};
static const uint64_t MIXER = 0x9E3779B97F4A7C15;

typedef struct {
    uint16_t tag;
    int8_t counter; /* -4 to 3: taken unless negative */
    uint8_t useful; /* 0 to 3: only an entry at 0 may be replaced */
} prediction;

typedef struct {
    prediction *tables; /* one after another */
    uint32_t entries;   /* in each */
    int8_t biases[BIASES];
    int8_t habits[BIASES]; /* the first guess, which the tables may overrule */
    uint8_t directions[BIASES]; /* a bit for each way that a branch has gone */
    int8_t trust_in_new; /* whether entries that were just made have been doing well */
    uint64_t targets[TARGETS];
    /* A rolling hash of all outcomes, as it stood after each of the last few. */
    uint64_t hashes[HISTORY], powers[TABLES], outcomes;
} predictor;

static void start_predictor(predictor *self, uint32_t entries) {
    self->entries = entries;
    self->tables = calloc((size_t)TABLES * entries, sizeof(prediction));
    if (!self->tables) abort();
    for (int table = 0; table < TABLES; table++) {
        self->powers[table] = 1;
        for (uint32_t i = 0; i < HISTORY_LENGTHS[table]; i++) self->powers[table] *= MIXER;
    }
}

static inline void remember(predictor *self, uint64_t outcome) {
    uint64_t hash = self->hashes[self->outcomes % HISTORY] * MIXER + outcome;
    self->outcomes++;
    self->hashes[self->outcomes % HISTORY] = hash;
}

/* Of a branch and as much history as a table looks at: subtract what came before that. */
static inline uint64_t context(const predictor *self, uint32_t branch, int table) {
    uint64_t now = self->hashes[self->outcomes % HISTORY];
    uint64_t then = self->hashes[(self->outcomes - HISTORY_LENGTHS[table]) % HISTORY];
    uint64_t hash = (now - then * self->powers[table]) * MIXER + branch;
    return (hash ^ hash >> 29) * MIXER;
}

static inline void nudge(int8_t *counter, bool up, int limit) {
    if (up && *counter < limit - 1) ++*counter;
    if (!up && *counter > -limit) --*counter;
}

/* Take the first entry that is of no use. If all are of use, they become less so. */
static inline void make_entry(prediction *entries[], const uint16_t tags[], int from, bool taken) {
    for (int table = from; table < TABLES; table++) {
        if (entries[table]->useful) continue;
        *entries[table] = (prediction){tags[table], taken ? 0 : -1, 0};
        return;
    }
    for (int table = from; table < TABLES; table++) entries[table]->useful--;
}

/* Guess, then learn the outcome. */
static inline bool mispredicts_direction(predictor *self, uint32_t branch, bool taken) {
    prediction *entries[TABLES];
    uint16_t tags[TABLES];
    int longest = -1, second = -1;
    for (int table = 0; table < TABLES; table++) {
        uint64_t hash = context(self, branch, table);
        uint64_t index = (hash >> 32) * self->entries >> 32;
        entries[table] = &self->tables[(size_t)table * self->entries + index];
        tags[table] = (hash >> 16 & 0xFFF) + 1;
        bool matches = entries[table]->tag == tags[table];
        second = matches ? longest : second;
        longest = matches ? table : longest;
    }

    int8_t *bias = &self->biases[branch % BIASES];
    bool fallback = (second < 0 ? *bias : entries[second]->counter) >= 0;
    bool choice = fallback, is_known = fallback == taken;
    if (longest >= 0) {
        prediction *entry = entries[longest];
        bool own = entry->counter >= 0;
        bool is_new = entry->counter == 0 || entry->counter == -1;
        if (!is_new || self->trust_in_new >= 0) choice = own;
        is_known = own == taken;
        if (own != fallback) {
            if (is_new) nudge(&self->trust_in_new, is_known, 8);
            if (is_known && entry->useful < 3) entry->useful++;
            if (!is_known && entry->useful > 0) entry->useful--;
        }
        nudge(&entry->counter, taken, 4);
        if (is_new && second >= 0) nudge(&entries[second]->counter, taken, 4);
    }
    if (second < 0) nudge(bias, taken, 4);
    if (choice != taken && !is_known) make_entry(entries, tags, longest + 1, taken);

    remember(self, 2 * (uint64_t)branch + taken);
    if (self->outcomes % AGING_PERIOD == 0)
        for (size_t i = 0; i < (size_t)TABLES * self->entries; i++) self->tables[i].useful /= 2;
    return choice != taken;
}

/* The tables take a few cycles to answer, and until then the front end follows a branch's habit. */
static inline guess guess_direction(predictor *self, uint32_t branch, bool taken) {
    int8_t *habit = &self->habits[branch % BIASES];
    bool is_habit = (*habit >= 0) == taken;
    nudge(habit, taken, 2);
    /* A branch that has only ever gone one way takes no room, in the tables or in the history. */
    uint8_t *directions = &self->directions[branch % BIASES];
    uint8_t before = *directions;
    *directions |= 1 << taken;
    if (before != 3) return before == 1 << taken || (!before && !taken) ? RIGHT : WRONG;
    if (mispredicts_direction(self, branch, taken)) return WRONG;
    return is_habit ? RIGHT : RIGHT_LATE;
}

/* An indirect jump goes where it last did after the same short history, or else where it last did.
 * Returns are not asked about: a core's stack of return addresses is rarely wrong. */
static inline bool mispredicts_target(predictor *self, uint32_t branch, uint64_t target) {
    uint64_t *last = &self->targets[branch % TARGETS];
    uint64_t hash = context(self, branch, 2);
    uint64_t *in_context = &self->targets[(hash >> 32) % TARGETS];
    uint64_t tag = (hash >> 16 | 1) << 52, tag_bits = ~0ULL << 52;
    uint64_t choice = (*in_context & tag_bits) == tag ? *in_context & ~tag_bits : *last;
    if (choice != target) *in_context = tag | target;
    *last = target;
    remember(self, target);
    return choice != target;
}
