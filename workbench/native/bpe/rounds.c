/* rounds.c: merge without a queue. Compare cuts.c.
 *
 * The words that miss the cache take turns, one merge each (bpe/rounds.h). Expect far fewer
 * mispredictions wherever new words keep coming. */
#include "bpe/safe_cuts.h"
#include "bpe/rounds.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached
#include "tokenizer/symbols/stage.h"
