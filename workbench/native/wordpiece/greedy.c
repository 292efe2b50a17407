/* greedy.c: WordPiece on symbols. One look-up per character normalizes and splits
 * (wordpiece/family.h), and one trie step per character matches (wordpiece/longest_match.h). */
#include "wordpiece/longest_match.h"
#include "tokenizer/symbols/one_by_one.h"

#define encode_segments encode_uncached
#include "tokenizer/symbols/stage.h"
