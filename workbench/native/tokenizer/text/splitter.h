/* splitter.h: gives `splitter`: a sequence of splits by patterns, as Python fills it
 * (workbench/tokenizer/patterns/). cffi parses this file, so it holds declarations only. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A value for every code point. Pages of 128 with equal contents are stored once. */
typedef struct {
    const uint16_t *pages;
    const uint32_t *values;
} char_table;

/* What a split makes of a character. */
enum { OPENS_WORD = 1, DROPPED = 2 };

/* A node goes on to `next` if all is well, and else to `other`. */
typedef enum {
    OP_FAIL,
    OP_MATCH,            /* the end of the pattern, or of a look-around */
    OP_CHARACTER,        /* read one of the set `argument` */
    OP_EITHER,           /* `next`, and `other` if that comes to nothing */
    OP_TEST,             /* whether the look-around that starts at node `argument` matches */
    OP_AFTER,            /* whether the character before is of the set `argument` */
    OP_ATOMIC,           /* the choices from here... */
    OP_COMMIT,           /* ...to here are final */
    OP_CHARACTER_BEFORE, /* read backward, in a look-behind */
    OP_SAVE,             /* note the position in slot `argument` */
    OP_SAME,             /* read the text between that slot and the next; `other` if it is empty */
    OP_SIMILAR,          /* the same, with case ignored */
    OP_IS_SET,           /* whether the group of that slot has matched */
    OP_AT_SEARCH_START,
} pattern_op;

typedef struct {
    uint32_t op, next, other, argument;
} pattern_node;

/* One pattern, and what becomes of the pieces that it leaves: gaps (0) and matches (1). */
typedef struct {
    const pattern_node *nodes;
    size_t nodes_size;      /* in 32-bit words */
    uint32_t start, groups;
    const uint8_t *members; /* [set][class] */
    bool can_remember;      /* whether a node succeeds depends on the position alone */
    uint32_t joins;         /* bit 2a + b: a piece of kind b joins the one of kind a before it */
    uint32_t drops;         /* a bit for each kind */
} split_step;

/* See automata.h. */
typedef struct {
    const uint16_t *backward;
    size_t backward_states;
    const uint32_t *class_rows, *forward;
    const uint8_t *restarts; /* [class][class]: the text may as well be cut between the two */
    uint32_t middle_backward, middle_forward; /* the states at an edge that is not the span's */
    bool drops;              /* some character may be DROPPED */
} split_automata;

typedef struct {
    char_table classes; /* no pattern tells two characters of one class apart */
    size_t class_count;
    const split_step *steps;
    size_t steps_size;
    split_automata automata; /* these do the work of the first few steps, and nearly always of all */
    size_t steps_in_automata;
    char_table case_folds;   /* for OP_SIMILAR; zero for a character that has no other case */
} splitter;
