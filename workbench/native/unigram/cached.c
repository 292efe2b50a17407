/* cached.c: search each word only once. Compare symbols.c.
 *
 * A word that was met before costs one hash and one cache line (symbols/cache.h). Expect a gain
 * where words repeat, none without spaces, and a replay figure that says nothing of new text. */
#include "unigram/symbols/word_cuts.h"
#include "unigram/symbols/scalar_search.h"
#include "unigram/symbols/unknowns.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached
#include "tokenizer/symbols/stage.h"
