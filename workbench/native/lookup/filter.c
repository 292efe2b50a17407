/* filter.c: a bit filter in front of the dynamic cache. Compare verdicts.c. */
#include "lookup/tuned/packed_static.h"
#include "lookup/tuned/full_context.h"
#include "lookup/tuned/filter.h"

#include "lookup/tuned/drafter.h"
