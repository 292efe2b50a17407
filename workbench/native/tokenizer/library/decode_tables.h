/* decode_tables.h: the tables for decoding. cffi parses this file, so it holds declarations only. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What decoding must know of an id, besides its text. */
enum {
    ORDINARY_TOKEN = 0,
    SPECIAL_TOKEN = 1, /* skipped on request */
    NO_SUCH_TOKEN = 2, /* always skipped */
    BYTE_TOKEN = 4,    /* `<0xNN>`: its text is one byte, and a run of them must be UTF-8 */
    NEEDS_STEPS = 8    /* a byte whose run the decoder goes on to change, which Python does */
};

typedef struct {
    const uint8_t *text;             /* token i decodes to text[starts[i]..starts[i + 1]]... */
    const uint32_t *starts;
    const uint8_t *dropped_if_first; /* ...less this many bytes at the start of the text */
    const uint8_t *first_text;       /* or, where that cannot tell, a table for the first token */
    const uint32_t *first_starts;
    const uint8_t *kinds;
    size_t kinds_size;               /* the number of tokens */
    const uint32_t *places;          /* [ start: 26 | size: 6 ] if a copy will do, or else zero */
    bool has_byte_tokens;
    uint8_t stripped_byte;           /* the text loses this at its start... */
    size_t most_stripped;            /* ...up to so many times */
} decoder_tables;
