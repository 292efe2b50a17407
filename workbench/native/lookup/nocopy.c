/* nocopy.c: read rows where they lie. Compare baseline.c: in C++ the change is one `&`.
 *
 * Expect the largest gain of all the stages: drafting no longer allocates. */
#ifndef REPLACES_ROW
#include "lookup/published/hashed_row.h"
#endif

static inline row read_row(row counts) { return counts; }
static inline void done_reading(UNUSED row *counts) {}
