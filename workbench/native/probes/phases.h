/* phases.h: a stage says which phase it is in, so that a sampler can apportion its time.
 * Reading a clock per word would cost more than the phases do. One store costs nearly nothing,
 * and an ordinary build has not even that.
 *
 * Needs WORKBENCH_PHASES to be defined, or it marks nothing. Gives `enter_phase`. */
#pragma once

enum phase { PHASE_OUTSIDE, PHASE_PREPARE, PHASE_SEARCH, PHASE_BACKTRACK, PHASE_CACHE, PHASES };

#ifdef WORKBENCH_PHASES
volatile int current_phase;
static inline void enter_phase(enum phase phase) {
    __asm__ volatile("" ::: "memory"); /* keep the compiler from moving work across the mark */
    current_phase = phase;
    __asm__ volatile("" ::: "memory");
}
#else
static inline void enter_phase(enum phase phase) { (void)phase; }
#endif
