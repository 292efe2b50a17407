/* core.h: when each instruction runs, on a core that runs them out of order.
 *
 *   dispatch   in order, `width` a cycle, once fetched, if the window and scheduler have room
 *   load       when its address is known, plus the TLB, plus the level that has the line
 *   execute    when its sources, its load and a unit are ready
 *   retire     in order
 *
 * A mispredicted branch holds back all that follows until it has executed, and a penalty more.
 * Nothing here steps from cycle to cycle: each time is the latest of a few earlier ones. So misses
 * overlap unless one needs the other's result, or a misprediction lies between them.
 *
 * Every cycle between two retirements is charged to what the second was waiting for. */
#pragma once
#include "trace/front_end.h"

enum { REGISTERS = 256, LONGEST_QUEUE = 4096, RECENT = 1024 };

/* One access to one line, and how the caches and TLBs answered it. */
typedef struct {
    const operand *of;
    uint64_t address;
    uint32_t bytes;
    uint8_t level, translation, page_table_levels[2];
    bool was_prefetched;
    data_counts *counts;
} line_access;

/* When something that is on its way will be there: a line or a translation. */
typedef struct {
    uint64_t key;
    double time;
    level from;
} arrival;

/* The last store to some four bytes. */
typedef struct {
    uint64_t start, end;
    double ready, written; /* when it has its value, and when L1 has */
} pending_store;

/* Entries that are taken in turn. Each holds the time at which it is free again. */
typedef struct {
    double free_at[LONGEST_QUEUE];
    uint64_t taken;
} queue;

typedef struct {
    timing is;
    double slot_cycles, dispatched, retired;
    double ready[REGISTERS], memory_free;
    front_end front;
    schedule schedule;
    queue window, store_queue, miss_buffers;
    arrival lines[RECENT], pages[RECENT];
    pending_store stores[RECENT];
    double cycles[CAUSES];
} core;

/* The times of one access: its address is known, then translated, and then the data is there. */
typedef struct {
    double start, translated, end;
    level from;
} journey;

/* What one instruction added to the time, and the access that it waited for, if it did. */
typedef struct {
    double cycles, stall_cycles;
    const line_access *slowest;
} delay;

static void start_core(core *self, const timing *is) {
    self->is = *is;
    self->slot_cycles = 1 / is->width;
}

static inline double room_in(const queue *self, uint32_t size) {
    return self->free_at[(self->taken - size) % LONGEST_QUEUE];
}

static inline void hold_until(queue *self, double time) {
    self->free_at[self->taken % LONGEST_QUEUE] = time;
    self->taken++;
}

static inline double all_ready(const core *self, const uint8_t *registers, double time) {
    for (; *registers; registers++) time = later(time, self->ready[*registers]);
    return time;
}

/* The measured cost of a walk has the page tables in L2. */
static inline double walk_cycles(const timing *is, const line_access *to) {
    double cycles = is->walk;
    for (int table = 0; table < 2; table++)
        cycles += is->latency[to->page_table_levels[table]] - is->latency[L2];
    return cycles;
}

static inline double when_translated(core *self, const line_access *to, double start) {
    if (self->is.perfect_tlb) return start;
    uint64_t page = to->address >> 12;
    arrival *entry = &self->pages[page % RECENT];
    if (to->translation == SECOND_TLB_HIT) return start + self->is.second_tlb;
    if (to->translation == WALK) *entry = (arrival){page, start + walk_cycles(&self->is, to), L1};
    return entry->key == page ? later(start, entry->time) : start;
}

static inline journey travel(core *self, const line_access *to, double start) {
    const timing *is = &self->is;
    double translated = when_translated(self, to, start);
    double hit = translated + is->latency[L1];
    uint64_t number = to->address >> 6;
    arrival *line = &self->lines[number % RECENT];
    if (to->level != L1) {
        double sent = later(translated, room_in(&self->miss_buffers, is->miss_buffers));
        double end = sent + is->latency[to->was_prefetched ? L2 : to->level];
        if (to->level == MEMORY) { /* which sends only so many lines a cycle */
            self->memory_free = later(self->memory_free, self->dispatched) + is->memory_line;
            end = later(end, self->memory_free);
        }
        hold_until(&self->miss_buffers, end);
        *line = (arrival){number, end, to->level};
    }
    /* The caches count a line as present from its miss on, but it may still be on its way. */
    if (line->key == number && line->time > hit)
        return (journey){start, translated, line->time, line->from};
    return (journey){start, translated, hit, L1};
}

/* Charge `why` with the time from the last retirement until `until`, if that is later. */
static inline double wait_for(core *self, double until, cause why) {
    double cycles = later(until - self->retired, 0);
    self->cycles[why] += cycles;
    self->retired += cycles;
    return cycles;
}

static inline cause waiting_on(level from) { return from == L1 ? CHAINS : WAIT_L2 + (from - L2); }

/* A load that lies within a recent store takes its value from there. Some cores see at dispatch
 * that the two have the same register and offset, and are then quicker. A load that only overlaps
 * the store has to wait until that is written. */
static inline void forward(core *self, const line_access *to, journey *load) {
    uint64_t start = to->address, end = start + to->bytes;
    double hit = self->is.latency[L1];
    for (uint64_t word = start / 4; word * 4 < end; word++) {
        const pending_store *store = &self->stores[word % RECENT];
        if (store->written <= load->start || store->end <= start || end <= store->start) continue;
        if (start < store->start || store->end < end) {
            load->end = later(load->end, store->written + hit);
            continue;
        }
        bool is_same = start == store->start && end == store->end && to->of->index_at < 0;
        load->end = later(store->ready, load->translated) + (is_same ? self->is.forwarding : hit);
        load->from = L1;
        return;
    }
}

/* A store retires before it is written, unless too many are waiting for their lines. */
static inline double queue_store(core *self, const line_access *to, journey store, double done) {
    double written = later(store.end, self->retired + self->is.latency[L1]);
    pending_store pending = {to->address, to->address + to->bytes, done, written};
    for (uint64_t word = pending.start / 4; word * 4 < pending.end; word++)
        self->stores[word % RECENT] = pending;
    hold_until(&self->store_queue, written);
    double full_until = room_in(&self->store_queue, self->is.store_queue);
    return wait_for(self, full_until, waiting_on(store.from));
}

/* Run one instruction. `journeys` gets the times of each access. */
static inline delay run(core *self, const instruction *it, const line_access *accesses, int count,
                        journey *journeys, bool is_taken, guess was) {
    const timing *is = &self->is;
    delay found = {0};

    /* Dispatch. */
    double slots = it->slots * self->slot_cycles;
    double time = later(self->dispatched + slots, fetch(&self->front, is, it, self->dispatched));
    time = later(time, room_in(&self->window, is->window));
    self->dispatched = find_room(&self->schedule, time, is->scheduler);

    /* Load. Nothing waits for the line of a store or of a prefetch. */
    double addressed = all_ready(self, it->address_sources, self->dispatched);
    journey slowest = {0};
    for (int i = 0; i < count; i++) {
        const line_access *to = &accesses[i];
        unit port = to->of->kind == STORE ? STORES : LOADS;
        journeys[i] = travel(self, to, book(&self->schedule, is, port, 1, addressed));
        if (to->of->kind == STORE || to->of->kind == PREFETCH) continue;
        forward(self, to, &journeys[i]);
        journeys[i].end += to->of->delay;
        if (journeys[i].end <= slowest.end) continue;
        slowest = journeys[i];
        found.slowest = to;
    }

    /* Execute. Vector instructions have a scheduler of their own, which we take to have room. */
    double ready = all_ready(self, it->sources, later(addressed, slowest.end));
    double start = book(&self->schedule, is, it->unit, it->unit_uses, ready);
    double done = start + it->latency;
    if (count) wait_until(&self->schedule, addressed);
    if (it->unit_uses && it->unit != VECTOR) wait_until(&self->schedule, start);
    for (const uint8_t *result = it->results; *result; result++) self->ready[*result] = done;
    if (it->updated_base) self->ready[it->updated_base] = addressed + 1;

    /* Retire. Its sources have retired already, so what is left to wait for is its own. */
    double before = self->retired;
    wait_for(self, self->retired + slots, ISSUE);
    wait_for(self, self->front.restarted, MISPREDICTIONS);
    wait_for(self, self->dispatched, ISSUE);
    if (found.slowest) {
        wait_for(self, slowest.start, ISSUE);
        found.stall_cycles = wait_for(self, slowest.translated, WALKS);
        double waited = wait_for(self, slowest.end, waiting_on(slowest.from));
        if (slowest.from != L1) found.stall_cycles += waited;
    }
    wait_for(self, start, ISSUE);
    wait_for(self, done, CHAINS);
    for (int i = 0; i < count; i++) {
        if (accesses[i].of->kind != STORE && accesses[i].of->kind != UPDATE) continue;
        double waited = queue_store(self, &accesses[i], journeys[i], done);
        if (waited == 0) continue;
        found.stall_cycles += waited;
        found.slowest = &accesses[i];
    }
    for (int slot = 0; slot < it->slots; slot++) hold_until(&self->window, self->retired);
    if (it->branch) steer(&self->front, is, is_taken, was, done);
    found.cycles = self->retired - before;
    return found;
}
