/* sampler.c: a timer interrupts the subject and notes which phase it says it is in (phases.h).
 * The gaps are random, so that they cannot fall into step with a replayed input. */
#include <signal.h>
#include <stdint.h>
#include <time.h>

#include "phases.h"

enum { SHORTEST_GAP_NS = 20000, GAP_SPREAD_NS = 40000 };

const volatile int *watched_phase;
uint64_t phase_samples[MOST_PHASES];

static timer_t timer;
static volatile sig_atomic_t sampling;
static uint64_t random_state;

static void set_timer(void) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    long gap = SHORTEST_GAP_NS + (long)(random_state >> 33) % GAP_SPREAD_NS;
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = gap}, NULL);
}

static void take_sample(int signal) {
    (void)signal;
    if (!sampling) return;
    unsigned phase = (unsigned)*watched_phase;
    if (phase < MOST_PHASES) phase_samples[phase]++;
    set_timer();
}

/* Returns 0 if the system has no timer to give. */
int prepare_sampler(uint64_t seed) {
    struct sigaction action = {.sa_handler = take_sample, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    random_state = seed;
    if (sigaction(SIGPROF, &action, NULL) != 0) return 0;
    return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
}

void sampler_window(int open) {
    sampling = open;
    if (open) set_timer();
}
