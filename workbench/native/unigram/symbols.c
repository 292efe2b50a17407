/* symbols.c: characters instead of bytes. Compare hugepages.c.
 *
 * One table look-up per character normalizes it and gives its symbol (symbols/map.h), and the
 * trie takes one step per symbol, in nodes of twelve bytes (symbols/trie.h). The search is still
 * one walk per start, so expect fewer instructions and misses, but as many mispredictions. */
#include "unigram/symbols/word_cuts.h"
#include "unigram/symbols/scalar_search.h"
#include "unigram/symbols/unknowns.h"
#include "tokenizer/symbols/uncached.h"

#define encode_segments encode_uncached
#include "tokenizer/symbols/stage.h"
