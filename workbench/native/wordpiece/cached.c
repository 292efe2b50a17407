/* cached.c: match each word only once. Compare greedy.c.
 *
 * A walk mispredicts where each piece ends; a hit in the cache (symbols/cache.h) does not. */
#include "wordpiece/longest_match.h"
#include "tokenizer/symbols/one_by_one.h"
#include "tokenizer/symbols/cache.h"

#define encode_segments encode_cached
#include "tokenizer/symbols/stage.h"
