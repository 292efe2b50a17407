/* lanes.c: a search without branches. Compare cached.c.
 *
 * The words that miss the cache are matched breadth first and scored on integer costs, many at a
 * time, in the lanes of a vector (symbols/lane_search.h). Expect far fewer mispredictions. */
#include "unigram/symbols/word_cuts.h"
#include "unigram/symbols/lane_search.h"
#include "unigram/symbols/unknowns.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached
#include "tokenizer/symbols/stage.h"
