/* threads.h: a crew of threads that lives only as long as one job, through its two steps.
 * With no pool of threads, there is nothing for `fork` to break. A job lasts about a millisecond,
 * and waking a sleeping core takes a tenth of that, so threads that wait stay awake at first. */
#pragma once
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "memory/buffer.h"

#define MAX_THREADS 256

typedef struct crew crew;

typedef struct {
    crew *crew;
    size_t index, item;
    failure failure;
} __attribute__((aligned(64))) member;

struct crew {
    void *job;
    void (*do_item)(void *job, size_t thread, size_t item); /* the first step, shared out */
    size_t items, threads;
    void (*finish)(void *job, size_t thread);               /* the second, once on each thread */
    atomic_size_t next_item, busy, holding;
    member *members;
};

static void wait_for_zero(atomic_size_t *count) {
    for (int tries = 0; atomic_load(count); tries += tries < 2000) {
        if (tries < 2000) sched_yield();
        else nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
}

/* Threads take items in runs that shrink, so they seldom meet and yet finish together. */
static void take_items(void *argument) {
    member *self = argument;
    crew *all = self->crew;
    for (size_t start; (start = atomic_load(&all->next_item)) < all->items;) {
        size_t run = (all->items - start) / (8 * all->threads) + 1;
        self->item = atomic_fetch_add(&all->next_item, run);
        for (size_t end = MIN(self->item + run, all->items); self->item < end; self->item++)
            all->do_item(all->job, self->index, self->item);
    }
}

static void do_first_step(member *self) {
    self->failure = attempt(take_items, self);
    if (self->failure) atomic_store(&self->crew->next_item, self->crew->items);
}

static void *run_helper(void *argument) {
    member *self = argument;
    crew *all = self->crew;
    do_first_step(self);
    atomic_fetch_sub(&all->busy, 1);
    wait_for_zero(&all->holding);
    if (all->finish) all->finish(all->job, self->index);
    atomic_fetch_sub(&all->busy, 1); /* the crew may be gone from here on */
    return NULL;
}

/* Linux starts a thread on its parent's core, and may take longer to move it than the job lasts.
 * So the helpers are kept off that core. */
static void avoid_this_core(pthread_attr_t *attributes) {
#if defined(__GLIBC__) && defined(CPU_CLR)
    cpu_set_t others;
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof others, &others)) return;
    CPU_CLR(here, &others);
    if (CPU_COUNT(&others)) pthread_attr_setaffinity_np(attributes, sizeof others, &others);
#else
    (void)attributes;
#endif
}

/* The caller is thread 0, so the job gets done even if no other thread can start.
 * Returns the failure of the earliest item that failed, and that item in `*failed`. */
static failure run_first_step(crew *all, size_t *failed) {
    all->holding = 1;
    for (size_t i = 0; i < all->threads; i++) all->members[i] = (member){.crew = all, .index = i};
    size_t started = 1;
    if (all->threads > 1) {
        pthread_t handle;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
        avoid_this_core(&attributes);
        all->busy = all->threads - 1;
        while (started < all->threads &&
               !pthread_create(&handle, &attributes, run_helper, &all->members[started]))
            started++;
        atomic_fetch_sub(&all->busy, all->threads - started);
        pthread_attr_destroy(&attributes);
    }
    do_first_step(&all->members[0]);
    wait_for_zero(&all->busy);
    all->busy = started - 1;
    failure earliest = SUCCESS;
    for (const member *m = all->members; m < all->members + started; m++)
        if (m->failure && (!earliest || m->item < *failed))
            earliest = m->failure, *failed = m->item;
    return earliest;
}

/* Must follow the first step, if only with NULL, since it lets the helpers go. */
static void run_second_step(crew *all, void (*finish)(void *, size_t)) {
    all->finish = finish;
    atomic_store(&all->holding, 0);
    if (finish) finish(all->job, 0);
    wait_for_zero(&all->busy);
}

/* A job of one step. */
static inline failure run_shared(void (*do_item)(void *, size_t, size_t), void *job, size_t items,
                                 size_t threads, size_t *failed) {
    member members[threads];
    crew all = {job, do_item, items, threads, .members = members};
    failure cause = run_first_step(&all, failed);
    run_second_step(&all, NULL);
    return cause;
}
