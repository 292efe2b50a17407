/* entries.h: all that the preparation needs to know of a character, in one 32-bit look-up.
 *
 *   [ right: 2 | left: 2 | anchor: 1 | class: 3 | follows: 8 | expands: 1 | symbol: 15 ]
 *
 * symbol    what the character normalizes to, or NO_SYMBOL if it vanishes
 * expands   it becomes several characters, and `symbol` says where to find their entries
 * class     one of eight groups of symbols
 * follows   the classes that come after this symbol in some piece
 * left, right, anchor: where normalizing depends on the neighbours; see map.h
 *
 * Once the map is done with an entry, `expands` is free, and means CUT: a word starts here. */
#pragma once
#include "tokenizer/symbols/trie.h"
#include "vector/lanes.h"

#define EXPANDS 0x8000
#define NEEDS_CONTEXT EXPANDS /* as the whole low half: the table has no answer */
#define FOLLOWS_SHIFT 16
#define CLASS_SHIFT 24
#define CLASS_MASK 7
#define ANCHOR (1u << 27)
#define LEFT_BITS (3u << 28)
#define RIGHT_TO_LEFT 2 /* the shift that lines one character's `right` up with the next's `left` */

#define MAP_LIMIT 0x20000 /* later code points share the entry at this index */

HOT uint32_t class_of(uint32_t entry) { return entry >> CLASS_SHIFT & CLASS_MASK; }

/* CUT in the lanes where no token holds the symbol `before` followed by one of `entry`'s class.
 * No token can span such a place, so the two sides can be encoded apart. */
HOT lanes unspanned(lanes before, lanes entry) {
    lanes class = entry >> CLASS_SHIFT & CLASS_MASK;
    return ~(before >> class) >> (FOLLOWS_SHIFT - 15) & CUT;
}
