/* linked.c: smaller records. Compare scratch.c.
 *
 * A merge rewrites two indexes, and a candidate is one integer with its rank on top
 * (bpe/linked_merge.h). Expect fewer instructions and mispredictions in the queue. */
#include "bpe/pattern.h"
#include "bpe/linked_merge.h"

#include "bpe/each_word.h"
#include "bpe/plain_stage.h"
