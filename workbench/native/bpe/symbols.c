/* symbols.c: read the string where it lies, in passes without branches. Compare cached.c.
 *
 * One look-up per character gives its symbol and class (symbols/map.h), and the cache is probed a
 * block at a time, with no branch on a hit (symbols/cache.h). Expect most where words repeat. */
#include "bpe/word_cuts.h"
#include "tokenizer/symbols/one_by_one.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached
#include "tokenizer/symbols/stage.h"
