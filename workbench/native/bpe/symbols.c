/* symbols.c: read the string where it lies, with one look-up per character. Compare blocks.c.
 *
 * The plain preparation copies the text for each step, and only then looks each character up in a
 * table of two levels. Here one flat table normalizes a character and gives its symbol and class
 * (`map_block` in tokenizer/symbols/map.h, which all three families share).
 * Expect `prepare` to shrink, which shows most where words repeat and little is left to merge. */
#define encode_text encode_by_table
#include "bpe/blocks.c"
#include "tokenizer/symbols/by_table.h"
