/* cuts.c: cut words wherever no merge can span. Compare symbols.c.
 *
 * A Chinese or Thai word is a phrase that never comes again, but its parts do (bpe/safe_cuts.h).
 * Expect most on the scripts for which the model has the fewest merges. */
#include "bpe/safe_cuts.h"
#include "tokenizer/symbols/one_by_one.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached
#include "tokenizer/symbols/stage.h"
