/* fast.c: do not merge what the vocabulary holds whole. Compare rounds.c. This is `Tokenizer`.
 *
 * A word that misses the cache is first looked for among the tokens that merge back to themselves
 * (symbols/known.h). Expect most on the language that the model was trained on. */
#include "bpe/safe_cuts.h"
#include "bpe/rounds.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached_or_known
#include "tokenizer/symbols/stage.h"
