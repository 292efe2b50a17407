/* clock.h: the clock that times everything. Needs nothing. Gives `now_ns` and `read_ns`. */
#pragma once
#include <stdint.h>
#include <time.h>

#ifdef __APPLE__ /* there, CLOCK_MONOTONIC moves in whole microseconds */
#define WALL_CLOCK CLOCK_UPTIME_RAW
#else
#define WALL_CLOCK CLOCK_MONOTONIC
#endif

static inline uint64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t now_ns(void) { return read_ns(WALL_CLOCK); }
