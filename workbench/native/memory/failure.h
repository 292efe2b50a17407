/* failure.h: leave an encode that cannot go on, from any depth.
 * Every allocation hangs on a buffer or an arena that outlives the call, so jumping out leaks
 * nothing, and the loops need no error checks. */
#pragma once
#include <setjmp.h>

typedef enum {
    SUCCESS,
    OUT_OF_MEMORY,
    TOO_LONG,
    LONE_SURROGATE,
    NO_UNKNOWN_TOKEN,
    PATTERN_FAILED,
    NO_SECOND_TEXT,
    TOO_SHORT_TO_TRUNCATE,
} failure;

static _Thread_local jmp_buf *failure_exit;

__attribute__((noreturn, cold)) static void fail(failure cause) { _longjmp(*failure_exit, cause); }

/* Run `work(argument)`, and return SUCCESS or what it passed to fail(). */
static inline failure attempt(void (*work)(void *), void *argument) {
    jmp_buf exit, *outer = failure_exit;
    failure_exit = &exit;
    failure cause = (failure)_setjmp(exit);
    if (cause == SUCCESS) work(argument);
    failure_exit = outer;
    return cause;
}
