/* schedule.h: which units are taken in the cycles to come, and how many instructions are waiting.
 *
 * An instruction waits in the scheduler until it starts. A long chain fills the scheduler well
 * before it fills the window, and then nothing behind the chain can overtake it. */
#pragma once
#include "trace/types.h"

enum { HORIZON = 4096 }; /* cycles. Further ahead, units are taken to be free */

typedef struct {
    uint8_t taken[UNITS];
    uint16_t starting;
} cycle_plan;

typedef struct {
    cycle_plan cycles[HORIZON]; /* a ring, from `now` on */
    int64_t now;
    uint32_t waiting;
} schedule;

static inline double later(double a, double b) { return a > b ? a : b; }

static inline cycle_plan *plan_of(schedule *self, int64_t cycle) {
    return &self->cycles[(uint64_t)cycle % HORIZON];
}

/* Move on to `time`, and further until fewer than `size` instructions are waiting. */
static inline double find_room(schedule *self, double time, uint32_t size) {
    while (self->now < (int64_t)time || self->waiting >= size) {
        cycle_plan *past = plan_of(self, self->now);
        self->waiting -= past->starting;
        *past = (cycle_plan){{0}, 0};
        self->now++;
    }
    return later(time, self->now);
}

/* The first time from `ready` on at which a unit is free. The oldest instruction chooses first. */
static inline double book(schedule *self, const timing *is, unit kind, int uses, double ready) {
    double start = ready;
    int64_t cycle = (int64_t)ready;
    for (int booked = 0; booked < uses && cycle < self->now + HORIZON;) {
        uint8_t *taken = &plan_of(self, cycle)->taken[kind];
        if (*taken < is->per_cycle[kind]) {
            ++*taken;
            booked++;
            continue;
        }
        cycle++;
        if (booked == 0) start = cycle;
    }
    return start;
}

static inline void wait_until(schedule *self, double start) {
    int64_t last = self->now + HORIZON - 1;
    plan_of(self, start < last ? (int64_t)start : last)->starting++;
    self->waiting++;
}
