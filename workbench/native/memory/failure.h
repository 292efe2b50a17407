/* failure.h: leave an encode that cannot go on, from any depth.
 * Every allocation hangs on a buffer or an arena that outlives the call, so jumping out leaks
 * nothing, and the loops need no error checks. Gives `fail`, and `attempt`, which it returns to. */
#pragma once
#include <setjmp.h>
#include <stddef.h>

typedef enum {
    SUCCESS,
    OUT_OF_MEMORY,
    TOO_LONG,
    LONE_SURROGATE,
    NO_UNKNOWN_TOKEN,
    PATTERN_FAILED,
    NO_SECOND_TEXT,
    TOO_SHORT_TO_TRUNCATE,
    INTERRUPTED,
} failure;

/* Looks on while one thread works: it can stop a long job, and learns what memory that took. */
typedef struct {
    void (*check)(void *context); /* may call fail(); NULL if the job is short */
    void *context;
    size_t buffer_bytes;          /* by how much buffers have grown */
} supervisor;

typedef struct {
    jmp_buf exit;
    supervisor *supervisor;
} attempt_frame;

static _Thread_local attempt_frame *current_attempt;

__attribute__((noreturn, cold)) static void fail(failure cause) {
    _longjmp(current_attempt->exit, cause);
}

/* Holds until the current attempt ends. */
static inline void supervise(supervisor *by) { current_attempt->supervisor = by; }

/* A place where the job may be stopped. */
static inline void allow_interrupt(void) {
    supervisor *by = current_attempt ? current_attempt->supervisor : NULL;
    if (by && by->check) by->check(by->context);
}

static inline void report_growth(size_t bytes) {
    supervisor *by = current_attempt ? current_attempt->supervisor : NULL;
    if (by) by->buffer_bytes += bytes;
}

/* Run `work(argument)`, and return SUCCESS or what it passed to fail(). */
static inline failure attempt(void (*work)(void *), void *argument) {
    attempt_frame frame, *outer = current_attempt;
    frame.supervisor = NULL;
    current_attempt = &frame;
    failure cause = (failure)_setjmp(frame.exit);
    if (cause == SUCCESS) work(argument);
    current_attempt = outer;
    return cause;
}
