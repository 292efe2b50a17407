/* model.h: gives `bpe_model`, as Python fills it.
 * cffi parses this file, so it holds declarations only. */
#pragma once
#include "tokenizer/symbols/tables.h"
#include "tokenizer/text/post_processor.h"

/* A perfect hash table from two ids to the rank of their merge; see pairs.h. */
typedef struct {
    const uint32_t *buckets;
    const uint64_t *slots;
    uint32_t bucket_shift, slot_shift;
} pair_table;

/* These two are drawn in junctions.h. */
typedef struct {
    const uint32_t *words;
    uint32_t shift;
} pair_set;

typedef struct {
    pair_set joined;         /* of symbols */
    const uint32_t *leads;   /* for every value that a symbol can have */
    uint32_t first_cuttable; /* no cut is added before a symbol below this */
    pair_set exceptions;     /* of ids; absent unless `ignore_merges` changes what a word gives */
} junction_tables;

/* What a symbol merges to by itself. A bit of a mask stands for a byte, modulo 64. */
typedef struct {
    uint64_t split_after, split_before; /* beside these bytes it must start as its atoms */
    uint32_t ids[2][4];                 /* merged, and as atoms */
    uint8_t counts[2];
    uint8_t first_byte, last_byte, unused[12];
} merged_character;

/* For offsets. `characters` has twice the number that start in each token, plus STARTS_INSIDE if it
 * starts inside one. It has zero for the unknown token, and is absent if tokens do not spell text. */
enum { STARTS_INSIDE = 1 };
typedef struct {
    const uint16_t *characters;
    const uint16_t *spaces; /* if offsets are trimmed: how many start each token, and end it */
    bool cover_all_text;    /* else some characters may be dropped */
} token_widths;

typedef enum { SPLIT_NOWHERE, SPLIT_AT_MARKS, SPLIT_GPT2, SPLIT_CL100K } split_kind;

/* A split pattern that bitstream.c knows. */
typedef struct {
    split_kind kind;
    uint32_t digit_group;      /* digits go in groups of at most this many; 0 for whole runs */
    bool digits_first;         /* digits are isolated before the pattern runs */
    bool has_suffix;           /* each word is followed by END_OF_WORD; see pattern.h */
    uint32_t first_common;     /* symbols below this are bytes, the apostrophe or hold unknowns */
    const uint32_t *utf8;      /* the UTF-8 of each symbol, from the low byte up */
} split_rules;

typedef struct {
    text_pipeline pipeline;
    special_template single, pair;
    split_rules rules;
    splitter pattern; /* the same split, for the stages before bitstream.c */

    /* A word starts out as atoms: its bytes, or its characters. */
    const uint32_t *byte_ids;    /* UINT32_MAX where a byte has no token */
    char_table character_ids;    /* absent if the model is byte-level */
    uint32_t unknown_id;         /* or UINT32_MAX, and then what has no token is dropped */
    bool fuses_unknowns;

    pair_table pairs;
    const uint32_t *merged;      /* the token that each rank makes; absent if that is the rank */
    const symbol_node *token_trie; /* with `ignore_merges`: the tokens, by their bytes plus one */

    /* For the stages on symbols: four places for the atoms of each symbol, and how many are used.
     * The count is zero for a symbol with an unknown part. */
    const uint32_t *atoms;
    const uint8_t *atom_counts;
    junction_tables junctions;
    const uint8_t *characters; /* a merged_character for each symbol */
    token_widths widths;
    uint32_t last_ascii;       /* no later symbol is ASCII */
} bpe_model;
