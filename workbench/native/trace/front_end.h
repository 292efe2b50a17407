/* front_end.h: when instructions are there to be dispatched.
 *
 * One fetch a cycle brings a few instructions from one line of code, up to a taken branch. Fetches
 * run ahead of dispatch, into a queue, so a short delay often costs nothing. */
#pragma once
#include "trace/schedule.h"

enum { QUEUE_CYCLES = 12 }; /* some 72 instructions */

typedef struct {
    double fetched;   /* the time of the last fetch */
    double restarted; /* and of the first after the last misprediction */
    int room;         /* left in that fetch */
    uint8_t code_line;
} front_end;

static inline double fetch(front_end *self, const timing *is, const instruction *it, double now) {
    if (self->room < it->slots || it->code_line != self->code_line) {
        self->fetched = later(self->fetched + 1, now - QUEUE_CYCLES);
        self->room = is->fetch_width;
        self->code_line = it->code_line;
    }
    self->room -= it->slots;
    return self->fetched;
}

/* After a branch, which executes at `done`. */
static inline void steer(front_end *self, const timing *is, bool is_taken, guess was, double done) {
    if (is_taken) self->room = 0;
    if (was == RIGHT || is->perfect_predictor) return;
    self->room = 0;
    if (was == RIGHT_LATE) {
        self->fetched += is->correction;
        return;
    }
    self->restarted = done + is->penalty;
    self->fetched = self->restarted - 1;
}
