/* hugepages.c: the nodes of packed.c on 2 MB pages. Nothing else changes.
 *
 * The trie then spans 25 pages instead of 12,000, few enough for the first-level TLB, so a step
 * no longer waits for a page walk. Expect the same instructions and the same cache misses. */
#include "unigram/layout.h"

#define allocate_table allocate_huge_table
#include "unigram/packed.c"
