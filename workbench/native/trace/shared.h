/* shared.h: the memory that a traced process shares with its parent. cffi parses it too. */
#pragma once
#include <stdint.h>

enum {
    MOST_BLOCKS = 1 << 16,
    MOST_VALUES = 512,     /* words that one block stores */
    TRACE_WORDS = 1 << 16, /* half a megabyte, so the simulator finds it in the cache */
    CODE_BYTES = 1 << 24,
};

typedef struct {
    uint64_t address, code; /* of the original, and of the copy */
    uint32_t number;
    uint16_t words, is_traced;
} copy;

typedef struct {
    uint64_t spare, jump; /* first, where the assembly expects them */
    uint64_t values[MOST_VALUES];
    uint64_t between_calls, leave_block, just_return;
    uint64_t next_input, question;
    copy answer;
    uint64_t trace_words, trace[TRACE_WORDS];
    char gap[1 << 16]; /* a store near running code makes the core start again */
    char code[CODE_BYTES];
    char padding[1 << 16]; /* a mapping is of whole pages, and must not reach the next variable */
} shared_memory;
