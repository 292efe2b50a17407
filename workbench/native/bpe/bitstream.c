/* bitstream.c: no regular-expression engine. Compare linked.c.
 *
 * The pattern is fixed, so it becomes Boolean operations on masks of character classes
 * (bpe/bitstream.h). Expect no allocation, and splitting to be a small part of the time. */
#include "bpe/bitstream.h"
#include "bpe/linked_merge.h"

#include "bpe/each_word.h"
#include "bpe/plain_stage.h"
