/* threads.h: a team of threads that lives only as long as one job, through its two steps.
 * With no pool of threads, there is nothing for `fork` to break. A job lasts about a millisecond,
 * and waking a sleeping core takes a tenth of that, so threads that wait stay awake at first.
 *
 * Needs: nothing.
 * Gives: `run_shared` for a job of one step; `run_first_step` and `run_second_step` for two. */
#pragma once
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "memory/buffer.h"

#define MAX_THREADS 256
#define YIELDS_BEFORE_SLEEP 2000

typedef struct thread_team thread_team;

typedef struct {
    thread_team *team;
    size_t index, item;
    failure failure;
} __attribute__((aligned(64))) team_member;

struct thread_team {
    void *job;
    void (*do_item)(void *job, size_t thread, size_t item); /* the first step, shared out */
    size_t items, threads;
    void (*finish)(void *job, size_t thread); /* the second, once on each thread */
    void (*while_waiting)(void *job);         /* optional: for thread 0, if the others take long */
    atomic_size_t next_item;
    atomic_size_t busy;    /* helpers that have not finished the current step */
    atomic_size_t holding; /* 1 until the second step may start */
    team_member *members;
};

static void wait_for_zero(atomic_size_t *count, void (*while_waiting)(void *), void *job) {
    for (int i = 0; i < YIELDS_BEFORE_SLEEP && atomic_load(count); i++) sched_yield();
    while (atomic_load(count)) {
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        if (while_waiting) while_waiting(job);
    }
}

/* Threads take items in runs that shrink, so they seldom meet and yet finish together. */
static void take_items(void *argument) {
    team_member *self = argument;
    thread_team *team = self->team;
    while (true) {
        size_t taken = atomic_load(&team->next_item);
        if (taken >= team->items) return;
        size_t run = (team->items - taken) / (8 * team->threads) + 1;
        size_t start = atomic_fetch_add(&team->next_item, run);
        size_t end = MIN(start + run, team->items);
        for (self->item = start; self->item < end; self->item++)
            team->do_item(team->job, self->index, self->item);
    }
}

static void do_first_step(team_member *self) {
    self->failure = attempt(take_items, self);
    if (self->failure) atomic_store(&self->team->next_item, self->team->items);
}

static void *run_helper(void *argument) {
    team_member *self = argument;
    thread_team *team = self->team;
    do_first_step(self);
    atomic_fetch_sub(&team->busy, 1);
    wait_for_zero(&team->holding, NULL, NULL);
    if (team->finish) team->finish(team->job, self->index);
    atomic_fetch_sub(&team->busy, 1); /* the team may be gone from here on */
    return NULL;
}

/* Linux starts a thread on its parent's core, and may take longer to move it than the job lasts.
 * So the helpers are kept off that core. */
static void avoid_this_core(pthread_attr_t *attributes) {
#if defined(__GLIBC__) && defined(CPU_CLR)
    cpu_set_t others;
    int here = sched_getcpu();
    if (here < 0) return;
    if (sched_getaffinity(0, sizeof others, &others) != 0) return;
    CPU_CLR(here, &others);
    if (CPU_COUNT(&others)) pthread_attr_setaffinity_np(attributes, sizeof others, &others);
#else
    (void)attributes;
#endif
}

/* Returns how many started. */
static size_t start_helpers(thread_team *team) {
    size_t wanted = team->threads - 1, started = 0;
    if (wanted == 0) return 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    avoid_this_core(&attributes);
    team->busy = wanted;
    for (; started < wanted; started++) {
        pthread_t handle;
        int error = pthread_create(&handle, &attributes, run_helper, &team->members[1 + started]);
        if (error) break;
    }
    atomic_fetch_sub(&team->busy, wanted - started);
    pthread_attr_destroy(&attributes);
    return started;
}

/* The caller is thread 0, so the job gets done even if no other thread can start.
 * Returns the failure of the earliest item that failed, and that item in `*failed`. */
static failure run_first_step(thread_team *team, size_t *failed) {
    team->holding = 1;
    for (size_t i = 0; i < team->threads; i++)
        team->members[i] = (team_member){.team = team, .index = i};
    size_t helpers = start_helpers(team);
    do_first_step(&team->members[0]);
    wait_for_zero(&team->busy, team->while_waiting, team->job);
    team->busy = helpers;

    failure earliest = SUCCESS;
    for (size_t i = 0; i <= helpers; i++) {
        const team_member *member = &team->members[i];
        if (member->failure && (!earliest || member->item < *failed)) {
            earliest = member->failure;
            *failed = member->item;
        }
    }
    return earliest;
}

/* Must follow the first step, if only with NULL, since it lets the helpers go. */
static void run_second_step(thread_team *team, void (*finish)(void *, size_t)) {
    team->finish = finish;
    atomic_store(&team->holding, 0);
    if (finish) finish(team->job, 0);
    wait_for_zero(&team->busy, team->while_waiting, team->job);
}

static inline failure run_shared(void (*do_item)(void *, size_t, size_t), void *job, size_t items,
                                 size_t threads, size_t *failed) {
    team_member members[threads];
    thread_team team = {job, do_item, items, threads, .members = members};
    failure cause = run_first_step(&team, failed);
    run_second_step(&team, NULL);
    return cause;
}
