/* fast.c: do not walk what the vocabulary holds whole. Compare cached.c. This is `Tokenizer`.
 *
 * A new word that is one token costs one line (symbols/known.h), not a miss at every node. */
#include "wordpiece/longest_match.h"
#include "tokenizer/symbols/one_by_one.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached_or_known
#include "tokenizer/symbols/stage.h"
