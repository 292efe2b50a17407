/* fast.c: no context rows for n-grams that have occurred once. Compare filter.c. */
#include "lookup/tuned/packed_static.h"
#include "lookup/tuned/lazy_context.h"
#include "lookup/tuned/filter.h"

#include "lookup/tuned/drafter.h"
