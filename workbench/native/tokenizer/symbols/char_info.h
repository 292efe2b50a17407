/* char_info.h: gives `char_info`: all that the preparation needs to know of a character.
 *
 *   [ right: 2 | left: 2 | anchor: 1 | class: 3 | follows: 8 | expands: 1 | symbol: 15 ]
 *
 * symbol    what the character normalizes to, or NO_SYMBOL if it vanishes
 * expands   it becomes several characters, and `symbol` says where to find their infos
 * class     one of eight groups of symbols
 * follows   the classes that come after this symbol in some piece
 * left, right, anchor: where normalizing depends on the neighbours; see map.h
 *
 * Once the map is done with an info, `expands` is free, and means CUT: a word starts here. */
#pragma once
#include "tokenizer/symbols/trie.h"
#include "vector/lanes.h"

typedef uint32_t char_info;

#define EXPANDS 0x8000
#define NEEDS_CONTEXT EXPANDS /* as the whole low half: the table has no answer */
#define FOLLOWS_SHIFT 16
#define CLASS_SHIFT 24
#define CLASS_MASK 7
#define ANCHOR (1u << 27)
#define LEFT_BITS (3u << 28)
#define RIGHT_TO_LEFT 2 /* the shift that lines one character's `right` up with the next's `left` */

#define MAP_LIMIT 0x20000 /* later code points share the info at this index */

HOT uint32_t class_of(char_info info) { return info >> CLASS_SHIFT & CLASS_MASK; }

/* CUT in the lanes where no token holds the symbol `before` followed by one of `info`'s class.
 * No token can span such a place, so the two sides can be encoded apart. */
HOT lanes safe_cuts(lanes before, lanes info) {
    lanes class = info >> CLASS_SHIFT & CLASS_MASK;
    return ~(before >> class) >> (FOLLOWS_SHIFT - 15) & CUT;
}
