/* phases.h: a stage says which phase it is in, so that a sampler can apportion its time.
 * Reading a clock per word would cost more than the phases do. One store costs nearly nothing,
 * and an ordinary build has not even that.
 *
 * Needs WORKBENCH_PHASES to be defined, or it marks nothing. Gives `enter_phase`. */
#pragma once

/* A study numbers its phases from 1, in the order of `Study.phases`. */
enum { PHASE_OUTSIDE = 0, MOST_PHASES = 16 };

#ifdef WORKBENCH_PHASES
volatile int current_phase;
static inline void enter_phase(int phase) {
    __asm__ volatile("" ::: "memory"); /* keep the compiler from moving work across the mark */
    current_phase = phase;
    __asm__ volatile("" ::: "memory");
}
#else
static inline void enter_phase(int phase) { (void)phase; }
#endif
