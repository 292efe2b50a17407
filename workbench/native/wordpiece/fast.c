/* fast.c: do not walk what the vocabulary holds whole. Compare cached.c. This is `Tokenizer`.
 *
 * A new word that is one token costs one line (symbols/known.h), not a miss at every node. */
#include "wordpiece/longest_match.h"
#include "symbols/one_by_one.h"
#include "symbols/cache.h"

#define encode_segments encode_cached_or_known
#include "symbols/stage.h"
