/* pipeline.h: gives `text_pipeline`: the text steps of a tokenizer.json, as Python fills it.
 * cffi parses this file, so it holds declarations only. */
#pragma once
#include "tokenizer/text/splitter.h"

typedef enum {
    CHARSMAP,   /* table: grapheme classes; data: the trie; strings: the replacements */
    SUBSTITUTE, /* table and data: a string for each character that changes */
    NORMAL_FORM, /* the same; marks are sorted by `classes`; `content` has sorted triples of a
                    first, a second and what they compose to */
    REPLACE,    /* data: a literal, which becomes `content` */
    REPLACE_PATTERN, /* each match of `finder` becomes `content` */
    SURROUND,   /* table: the characters that get a space on each side */
    STRIP_LEFT,
    STRIP_RIGHT,
    PREPEND,
} step_kind;

/* One step of the normalizer. */
typedef struct {
    step_kind kind;
    char_table table, classes;
    const uint32_t *data, *content;
    const uint8_t *strings;
    size_t data_size, content_size, strings_size;
    splitter finder;
} normalizer_step;

enum { SINGLE_WORD = 1, LSTRIP = 2, RSTRIP = 4, STAYS_TEXT = 8 };

/* Added tokens, sorted by their text, which is codes[starts[i]..starts[i + 1]]. */
typedef struct {
    const uint32_t *codes, *starts, *ids, *flags;
    size_t ids_size, longest;
    const uint32_t *firsts; /* their distinct first characters */
    size_t firsts_size;
    const uint8_t *prefixes; /* a hashed set of their first few characters, if `firsts` say little */
    size_t prefix_length;
    char_table is_word;     /* present if a token is SINGLE_WORD */
} added_tokens;

typedef enum { KEEP_SPACES, MARK_SPACES, MARK_WORDS } marking;
typedef enum { PREFIX_ALWAYS, PREFIX_FIRST, PREFIX_NEVER } prefixing;

typedef struct {
    added_tokens raw_tokens, normalized_tokens;
    const normalizer_step *steps;
    size_t steps_size;
    marking marking;   /* no pre-tokenizer; Metaspace alone; WhitespaceSplit, then Metaspace */
    prefixing prefix;
    uint32_t mark;     /* the word mark, U+2581 as a rule */
    bool splits;       /* whether every mark starts a word */
    splitter splitter; /* for a pre-tokenizer that the model's own C does not know */
    bool trim_offsets, keeps_first_space;
} text_pipeline;
