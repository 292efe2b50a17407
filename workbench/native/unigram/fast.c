/* fast.c: cut words wherever no piece can span. Compare lanes.c. This is `Tokenizer`.
 *
 * "end.", "end," and "(end" then share one cache entry, and a Chinese sentence falls into
 * phrases that fill the lanes evenly (symbols/safe_cuts.h). Expect most on code and CJK. */
#include "unigram/symbols/safe_cuts.h"
#include "unigram/symbols/lane_search.h"
#include "unigram/symbols/unknowns.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached
#include "tokenizer/symbols/stage.h"
