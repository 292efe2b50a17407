/* hugepages.c: cached.c with the model's tables on 2 MB pages. Nothing else changes.
 *
 * Python maps the tables, so the idea is the `pages` of this stage's record, and there is no new C.
 * Each new word looks up pairs all over a table of a megabyte or more, which is hundreds of 4 KB
 * pages. Expect the same instructions and cache misses, and fewer TLB misses. */
#include "bpe/cached.c"
