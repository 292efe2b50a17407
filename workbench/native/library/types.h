/* types.h: the tables for decoding. cffi parses this file, so it holds declarations only. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *text;             /* token i decodes to text[starts[i]..starts[i + 1]]... */
    const uint32_t *starts;
    const uint8_t *dropped_if_first; /* ...less this many bytes at the start of the text */
    const uint8_t *special;
    size_t special_size;             /* the number of tokens */
} decoder_tables;
