/* tables.h: gives `symbol_tables`, for the stages that work on symbols: the characters that matter
 * to a model, numbered densely. workbench/tokenizer/symbols.py builds them.
 * cffi parses this file, so it holds declarations only. */
#pragma once
#include "tokenizer/text/pipeline.h"

typedef struct {
    uint32_t label_cost;  /* [ label: 15 | cost: 17 ] */
    uint32_t base_filter; /* [ base: 24 | filter: 8 ]; a child by symbol s sets bit s % 8 */
    uint32_t id;          /* in the line that matching has just fetched */
} symbol_node;

typedef struct {
    const uint32_t *map;        /* the info of each character of the input; see char_info.h */
    size_t map_size;            /* zero if this pipeline needs the plain preparation */
    const uint32_t *expansions; /* a count, then that many infos */
    char_table normalized;      /* the info of each character that is normalized already */
    uint32_t space;             /* the info that a prefix space has */
    size_t margin;              /* how many anchors away the normalizer can reach */
    bool has_edge_steps;        /* Strip, Prepend, or a pattern with an anchor */
    const uint32_t *code_map;    /* see normalized_tokens.h; absent without such tokens */
    const uint32_t *symbol_rows; /* for the splitter's automata; see split_infos.h */
    bool byte_fallback;         /* a character that has no symbol becomes its bytes */

    const symbol_node *nodes;    /* a double array */
    const uint32_t *whole_words; /* see whole_words.h */
    size_t whole_word_lines;
} symbol_tables;
