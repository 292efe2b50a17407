/* threads.h: share out the items of a job among threads that live only as long as the job.
 * With no pool of threads, there is nothing for `fork` to break. */
#pragma once
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "memory/buffer.h"

#define MAX_THREADS 256

typedef struct {
    void (*do_item)(void *job, size_t thread, size_t item);
    void *job;
    size_t items, threads;
    atomic_size_t next;
} shared_job;

typedef struct {
    shared_job *shared;
    size_t index, item;
    failure failure;
    pthread_t handle;
    bool started;
} __attribute__((aligned(64))) thread_state;

/* Threads take items in runs that shrink, so they seldom meet and yet finish together. */
static void take_items(void *argument) {
    thread_state *self = argument;
    shared_job *shared = self->shared;
    for (size_t start; (start = atomic_load(&shared->next)) < shared->items;) {
        size_t run = (shared->items - start) / (8 * shared->threads) + 1;
        self->item = atomic_fetch_add(&shared->next, run);
        for (size_t end = MIN(self->item + run, shared->items); self->item < end; self->item++)
            shared->do_item(shared->job, self->index, self->item);
    }
}

static void *run_thread(void *argument) {
    thread_state *self = argument;
    self->failure = attempt(take_items, self);
    if (self->failure) atomic_store(&self->shared->next, self->shared->items);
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
static failure run_shared(void (*do_item)(void *, size_t, size_t), void *job, size_t items,
                          size_t threads, size_t *failed) {
    shared_job shared = {do_item, job, items, threads, 0};
    thread_state states[threads];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (threads > 1) avoid_this_core(&attributes);
    for (size_t i = threads; i-- > 0;) {
        states[i] = (thread_state){.shared = &shared, .index = i};
        if (i)
            states[i].started =
                !pthread_create(&states[i].handle, &attributes, run_thread, &states[i]);
    }
    pthread_attr_destroy(&attributes);
    run_thread(&states[0]);
    failure earliest = SUCCESS;
    for (size_t i = 0; i < threads; i++) {
        if (states[i].started) pthread_join(states[i].handle, NULL);
        if (states[i].failure && (!earliest || states[i].item < *failed))
            earliest = states[i].failure, *failed = states[i].item;
    }
    return earliest;
}
