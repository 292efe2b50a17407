/* decode_tables.h: the tables for decoding. cffi parses this file, so it holds declarations only. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *text;             /* token i decodes to text[starts[i]..starts[i + 1]]... */
    const uint32_t *starts;
    const uint8_t *dropped_if_first; /* ...less this many bytes at the start of the text */
    const uint8_t *first_text;       /* or, where that cannot tell, a table for the first token */
    const uint32_t *first_starts;
    const uint8_t *special;          /* 1 for a special token, 2 for an id that has no token */
    size_t special_size;             /* the number of tokens */
} decoder_tables;
