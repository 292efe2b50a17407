/* verdicts.c: a bit-packed static cache that stores each row's own verdict. Compare tally.c. */
#include "lookup/tuned/packed_static.h"
#include "lookup/tuned/full_context.h"
#include "lookup/tuned/no_filter.h"

#include "lookup/tuned/drafter.h"
