/* defaults.h: completes a stage file, which is compiled just before it, to a whole `drafter`.
 *
 * A stage file includes the stage that it builds on, and adds its own idea. Where that replaces a
 * part, it defines the part's macro. Each part that no stage has replaced gets its first form here.
 * The two drafter.h say what the parts must give. */
#pragma once

#ifndef TALLIED_ROWS
#  ifndef REPLACES_CACHE
#    include "lookup/published/node_cache.h"
#  endif
#  ifndef REPLACES_STATIC_CACHE
#    include "lookup/published/parsed_static.h"
#  endif
#  ifndef REPLACES_PRECHECK
#    define fails_precheck(counts, needed) false
#  endif
#  include "lookup/published/drafter.h"
#else
#  ifndef REPLACES_STATIC_CACHE
#    include "lookup/tuned/constmap_static.h"
#  endif
#  ifndef REPLACES_FILTER
#    include "lookup/tuned/no_filter.h"
#  endif
#  ifndef REPLACES_CONTEXT
#    include "lookup/tuned/full_context.h"
#  endif
#  include "lookup/tuned/drafter.h"
#endif
