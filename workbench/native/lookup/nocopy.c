/* nocopy.c: read rows where they lie. Compare baseline.c: in C++ the change is one `&`.
 *
 * Expect several times the speed: reading a row no longer allocates. */
#ifndef REPLACES_ROW
#include "lookup/published/hashed_row.h"
#endif

static inline row read_row(row counts) { return counts; }
static inline void done_reading(UNUSED row *counts) {}
